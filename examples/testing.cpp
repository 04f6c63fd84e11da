// Unit-tests a class that retries. The fake clock makes minutes of backoff take no time.
// Build: c++ -std=c++20 -Iinclude testing.cpp -o testing
#include <again/retry.hpp>
#include <again/testing.hpp>

#include <functional>
#include <iostream>
#include <optional>
#include <utility>
#include <vector>

using namespace std::chrono_literals;

namespace {

// The class under test takes its options from outside. That is the only seam that a test needs.
class price_feed {
public:
    price_feed(std::function<std::optional<int>()> fetch, again::options limits)
        : fetch_{std::move(fetch)}, limits_{std::move(limits)} {}

    std::optional<int> latest() const {
        return again::retry(fetch_, again::exponential{10s, 5min}, again::on_error(), limits_);
    }

private:
    std::function<std::optional<int>()> fetch_;
    again::options limits_;
};

bool recovers_after_two_failures() {
    again::fake_clock clock;
    int calls = 0;
    const price_feed feed{[&] { return ++calls < 3 ? std::nullopt : std::optional{42}; },
                          {.clock = &clock}};
    return feed.latest() == 42 && clock.sleeps() == std::vector<std::chrono::nanoseconds>{10s, 20s};
}

bool slow_attempts_count_against_the_time_limit() {
    again::fake_clock clock;
    const auto slow_failure = [&] {
        clock.advance(25s);
        return std::optional<int>{};
    };
    const price_feed feed{slow_failure, {.time_limit = 1min, .clock = &clock}};
    return !feed.latest() && clock.sleeps().size() == 1;
}

} // namespace

int main() {
    const bool passed =
        recovers_after_two_failures() && slow_attempts_count_against_the_time_limit();
    std::cout << (passed ? "all checks passed\n" : "a check failed\n");
    return passed ? 0 : 1;
}
