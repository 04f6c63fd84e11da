// Shuts workers down without throwing away work: waits end at once, and running attempts finish.
// Build: c++ -std=c++20 -Iinclude shutdown.cpp -o shutdown -pthread
#include <again/retrier.hpp>

#include <future>
#include <iostream>
#include <latch>
#include <thread>

using namespace std::chrono_literals;

int main() {
    std::stop_source shutdown;
    const again::retrier retrier{
        again::equal_jitter{1min, 10min},
        again::until(std::identity{}),
        {.attempt_timeout = 30s, .stop = shutdown.get_token(), .graceful_stop = true}};

    // These stand in for a request that takes a while, and for one whose service is down.
    std::latch begun{2};
    const auto slow = [&](const again::attempt& attempt) {
        begun.count_down();
        std::this_thread::sleep_for(200ms);
        return !attempt.stop.stop_requested();
    };
    const auto failing = [&] {
        begun.count_down();
        return false;
    };
    auto running = std::async(std::launch::async, [&] { return retrier.try_retry(slow); });
    auto waiting = std::async(std::launch::async, [&] { return retrier.try_retry(failing); });

    begun.wait();
    shutdown.request_stop(); // It is not safe in a signal handler: call it after sigwait().
    std::cout << "the running call: " << to_string(running.get().reason()) << '\n'
              << "the waiting call: " << to_string(waiting.get().reason()) << '\n';
}
