// Loopback sockets, scratch folders and child processes for tests.
#pragma once

#include <arpa/inet.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

inline sockaddr_in loopback_address(int port) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(static_cast<std::uint16_t>(port));
    return address;
}

/// Holds a free port. Connections to it are refused until someone listens on it.
struct bound_socket {
    bound_socket() {
        sockaddr_in address = loopback_address(0);
        socklen_t size = sizeof address;
        const int yes = 1;
        auto* const generic = reinterpret_cast<sockaddr*>(&address);
        ::setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes,
                     sizeof yes); // So a server can bind it too.
        if (::bind(fd, generic, size) != 0 || ::getsockname(fd, generic, &size) != 0) {
            throw std::runtime_error{"cannot bind a loopback port"};
        }
        port = ntohs(address.sin_port);
    }
    bound_socket(const bound_socket&) = delete;
    bound_socket& operator=(const bound_socket&) = delete;
    ~bound_socket() { ::close(fd); }

    [[nodiscard]] std::string url(const std::string& scheme = "http") const {
        return scheme + "://127.0.0.1:" + std::to_string(port) + '/';
    }

    int fd = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int port = 0;
};

/// Waits up to ten seconds for a condition.
inline void eventually(const std::function<bool()>& holds) {
    for (int tries = 0; !holds(); ++tries) {
        if (tries == 5000) {
            throw std::runtime_error{"a condition never came true"};
        }
        std::this_thread::sleep_for(std::chrono::milliseconds{2});
    }
}

inline bool accepts_connections(int port) {
    const sockaddr_in address = loopback_address(port);
    const int fd = ::socket(AF_INET, SOCK_STREAM, 0);
    const bool connected =
        ::connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    ::close(fd);
    return connected;
}

struct scratch_folder {
    scratch_folder() {
        std::string pattern = std::filesystem::temp_directory_path() / "again-XXXXXX";
        path = ::mkdtemp(pattern.data());
    }
    scratch_folder(const scratch_folder&) = delete;
    scratch_folder& operator=(const scratch_folder&) = delete;
    ~scratch_folder() { std::filesystem::remove_all(path); }

    std::filesystem::path path;
};

inline std::string contents(const std::filesystem::path& file) {
    std::ostringstream text;
    text << std::ifstream{file, std::ios::binary}.rdbuf();
    return text.str();
}

/// A child process. It is killed when this is destroyed, or if the test dies.
class child {
public:
    /// Runs `work`, whose result is the exit status.
    explicit child(const std::function<int()>& work) : pid_{::fork()} {
        if (pid_ == 0) {
            ::prctl(PR_SET_PDEATHSIG, SIGKILL);
            ::_exit([&]() noexcept { return work(); }());
        }
        if (pid_ < 0) {
            throw std::runtime_error{"cannot fork"};
        }
    }

    static child running(std::vector<std::string> command) {
        std::vector<char*> arguments(command.size() + 1);
        for (std::size_t index = 0; index < command.size(); ++index) {
            arguments[index] = command[index].data();
        }
        return child{[&] { return ::execvp(arguments[0], arguments.data()); }};
    }

    child(child&& other) noexcept : pid_{std::exchange(other.pid_, 0)} {}
    ~child() { kill(); }

    void signal(int number) const {
        if (pid_ > 0) {
            ::kill(pid_, number);
        }
    }

    void kill() {
        signal(SIGKILL);
        wait();
    }

    /// The exit status, or -1 after a signal.
    int wait() {
        int status = 0;
        return pid_ > 0 && ::waitpid(std::exchange(pid_, 0), &status, 0) > 0 && WIFEXITED(status)
                   ? WEXITSTATUS(status)
                   : -1;
    }

private:
    pid_t pid_;
};
