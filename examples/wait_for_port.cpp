// Waits for a TCP port that opens late, as a service does for its database at start-up.
// Build: c++ -std=c++20 -Iinclude wait_for_port.cpp -o wait_for_port -pthread
#include <again/retry.hpp>

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <iostream>
#include <system_error>
#include <thread>

using namespace std::chrono_literals;

namespace {

// A socket whose connect() failed cannot be used again, so each attempt makes its own.
std::error_code probe(const sockaddr_in& address) {
    const int client = ::socket(AF_INET, SOCK_STREAM, 0);
    if (client < 0) {
        return {errno, std::system_category()};
    }
    const int status =
        ::connect(client, reinterpret_cast<const sockaddr*>(&address), sizeof address);
    const std::error_code error{status == 0 ? 0 : errno, std::system_category()};
    ::close(client);
    return error;
}

} // namespace

int main() {
    // The slow server: it takes a free loopback port now, and listens only later.
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    const int server = ::socket(AF_INET, SOCK_STREAM, 0);
    if (server < 0 || ::bind(server, reinterpret_cast<sockaddr*>(&address), size) != 0 ||
        ::getsockname(server, reinterpret_cast<sockaddr*>(&address), &size) != 0) {
        std::perror("bind");
        return 1;
    }
    std::thread starting{[server] {
        std::this_thread::sleep_for(300ms);
        ::listen(server, 1);
    }};

    const auto print = [](const again::event& event) {
        if (const auto* error = event.value<std::error_code>(); error != nullptr && *error) {
            std::cout << "attempt " << event.attempt << ": " << error->message() << '\n';
        }
    };
    const auto result =
        again::try_retry([&] { return probe(address); }, again::equal_jitter{20ms, 1s},
                         again::on_error(again::transient),
                         {.max_attempts = again::unlimited, .time_limit = 30s, .observer = print});
    std::cout << (result.ok() ? "connected" : "gave up") << " after " << result.waited() / 1ms
              << " ms\n";
    starting.join();
    ::close(server);
    return result.ok() ? 0 : 1;
}
