// A backoff policy (Fibonacci) and a classifier (for gRPC-style statuses) of your own.
// Build: c++ -std=c++20 -Iinclude custom_policy.cpp -o custom_policy
#include <again/retry.hpp>

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <optional>
#include <utility>

using namespace std::chrono_literals;

namespace {

// A policy keeps no state: the context says which retry this is. To spread a crowd of clients,
// wrap it: again::jittered{fibonacci{10ms, 1s}, 0.5}.
struct fibonacci {
    std::chrono::milliseconds operator()(const again::backoff_context& context) const {
        std::chrono::milliseconds before{};
        std::chrono::milliseconds delay = base;
        for (int retry = 1; retry < context.retry && delay < cap; ++retry) {
            delay += std::exchange(before, delay);
        }
        return std::min(delay, cap);
    }

    std::chrono::milliseconds base;
    std::chrono::milliseconds cap;
};

enum class code : std::uint8_t { ok, unavailable, not_found };

struct status {
    code result;
    std::optional<std::chrono::milliseconds> pushback{}; // negative: the server says to stop
};

again::verdict classify(const status& answer) {
    if (answer.result == code::ok) {
        return again::verdict::success();
    }
    if (answer.result != code::unavailable || answer.pushback.value_or(0ms) < 0ms) {
        return again::verdict::fail();
    }
    return answer.pushback ? again::verdict::throttled(*answer.pushback) : again::verdict::retry();
}

} // namespace

int main() {
    const auto call = [](const again::attempt& attempt) {
        return status{attempt.number < 6 ? code::unavailable : code::ok};
    };
    const auto print = [](const again::event& event) {
        if (!event.reason) {
            std::cout << "waiting " << event.delay / 1ms << " ms\n";
        }
    };
    const auto result = again::try_retry(call, fibonacci{10ms, 1s}, classify,
                                         {.max_attempts = 8, .observer = print});
    std::cout << to_string(result.reason()) << '\n';
    return result.ok() ? 0 : 1;
}
