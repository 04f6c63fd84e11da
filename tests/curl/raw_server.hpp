// A server for any protocol: a function of the test's serves each connection in turn.
#pragma once

#include "support/loopback.hpp"

#include <algorithm>
#include <string_view>

inline bool read_more(int fd, std::string& input) {
    std::string chunk(16'384, '\0');
    const ssize_t got = ::read(fd, chunk.data(), chunk.size());
    input.append(chunk, 0, static_cast<std::size_t>(std::max(got, ssize_t{0})));
    return got > 0;
}

inline void say(int fd, std::string_view bytes) {
    ::send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

/// Its clients must be gone before it is.
class raw_server {
public:
    /// `serve` is given the socket, and how many connections came before.
    explicit raw_server(const std::function<void(int, int)>& serve) {
        ::listen(socket_.fd, 16);
        thread_ = std::thread{[this, serve] {
            for (int number = 0, fd = 0; (fd = ::accept(socket_.fd, nullptr, nullptr)) >= 0;
                 ++number) {
                serve(fd, number);
                ::close(fd);
            }
        }};
    }
    raw_server(const raw_server&) = delete;
    raw_server& operator=(const raw_server&) = delete;
    ~raw_server() {
        ::shutdown(socket_.fd, SHUT_RDWR);
        thread_.join();
    }

    [[nodiscard]] std::string url(const std::string& scheme = "http") const {
        return socket_.url(scheme);
    }

private:
    bound_socket socket_;
    std::thread thread_;
};
