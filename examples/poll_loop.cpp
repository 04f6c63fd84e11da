// Drives a call from a hand-written poll() loop, which stays free to serve other input.
// Build: c++ -std=c++20 -Iinclude poll_loop.cpp -o poll_loop -pthread
#include <again/retrier.hpp>

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <iostream>
#include <thread>

using namespace std::chrono_literals;

namespace {

// Stands in for a non-blocking send that fails three times.
bool try_to_publish(const again::attempt& attempt) {
    std::cout << "attempt " << attempt.number << '\n';
    return attempt.number == 4;
}

} // namespace

int main() {
    std::array<int, 2> input{};
    if (::pipe(input.data()) != 0) {
        std::perror("pipe");
        return 1;
    }
    std::thread other_traffic{[&] { ::dprintf(input[1], "x"); }};

    const again::retrier retrier{again::equal_jitter{100ms, 2s}, again::until(std::identity{})};
    auto call = retrier.start({.time_limit = 10s});
    // Ask whenever the loop wakes, for whatever reason: it knows what is left of a wait.
    for (again::step next = call.admit(); !next.is_stop(); next = call.admit()) {
        if (next.is_go()) {
            call.report(try_to_publish(call.current()));
            continue;
        }
        pollfd watched{input[0], POLLIN, 0};
        const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(next.delay);
        if (char byte = 0; ::poll(&watched, 1, static_cast<int>(timeout.count())) > 0 &&
                           ::read(input[0], &byte, 1) == 1) {
            std::cout << "served other input while waiting\n";
        }
    }
    other_traffic.join();
    std::cout << to_string(*call.reason()) << '\n';
    return call.reason() == again::stop_reason::succeeded ? 0 : 1;
}
