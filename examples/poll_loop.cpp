// Drives again::retry_state from a hand-written poll() loop, which stays free to serve other input.
// Build: c++ -std=c++20 -Iinclude poll_loop.cpp -o poll_loop -pthread
#include <again/retry.hpp>

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <iostream>
#include <thread>

using namespace std::chrono_literals;

namespace {

// Stands in for a non-blocking send that fails three times.
again::verdict try_to_publish(const again::attempt& attempt) {
    std::cout << "attempt " << attempt.number << '\n';
    return attempt.number < 4 ? again::verdict::retry() : again::verdict::success();
}

} // namespace

int main() {
    std::array<int, 2> input{};
    if (::pipe(input.data()) != 0) {
        std::perror("pipe");
        return 1;
    }
    std::thread other_traffic{[&] { ::dprintf(input[1], "x"); }};

    again::retry_state state{again::equal_jitter{100ms, 2s}, {.time_limit = 10s}};
    again::permit permit;
    // Ask the state whenever the loop wakes, for whatever reason: it knows what is left of a wait.
    for (again::step next = state.admit(permit); !next.is_stop(); next = state.admit(permit)) {
        if (next.is_go()) {
            state.report(permit, try_to_publish(state.current()));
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
    std::cout << to_string(*state.reason()) << '\n';
    return state.reason() == again::stop_reason::succeeded ? 0 : 1;
}
