// A reconnect loop that backs off while the link is bad, starts afresh after a healthy spell, and
// ends on a stop token.
// Build: c++ -std=c++20 -Iinclude reconnect.cpp -o reconnect -pthread
#include <again/retry.hpp>

#include <iostream>
#include <latch>
#include <stop_token>
#include <thread>

using namespace std::chrono_literals;

namespace {

// A link that drops sooner than this was never really up, and must not reset the backoff.
constexpr auto healthy_spell = 200ms;

// Stands in for connecting and serving until the link drops. Returns how long it was up.
std::chrono::milliseconds run_session(int number) {
    const auto uptime = number == 3 ? 250ms : 0ms;
    std::this_thread::sleep_for(uptime);
    return uptime;
}

void print_wait(const again::event& event) {
    if (!event.reason) {
        std::cout << (event.verdict.has_progress() ? "a healthy session ended" : "link down")
                  << "; wait " << event.delay / 1ms << " ms\n";
    }
}

void stay_connected(const std::stop_token& stop, std::latch& sessions_seen) {
    int sessions = 0;
    const auto session = [&] {
        if (++sessions == 5) {
            sessions_seen.count_down();
        }
        return run_session(sessions);
    };
    const auto classify = [](std::chrono::milliseconds uptime) {
        const auto retry = again::verdict::retry();
        return uptime >= healthy_spell ? retry.with_progress() : retry;
    };

    // Use a jittered policy if many clients share the server.
    const auto result =
        again::try_retry(session, again::exponential{20ms, 30s}, classify,
                         {.max_attempts = again::unlimited, .stop = stop, .observer = print_wait});
    std::cout << to_string(result.reason()) << '\n';
}

} // namespace

int main() {
    std::latch sessions_seen{1};
    const std::jthread client{
        [&](const std::stop_token& stop) { stay_connected(stop, sessions_seen); }};
    sessions_seen.wait();
} // The jthread requests a stop, which ends any wait at once.
