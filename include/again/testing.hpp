// A clock for tests of code that retries.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/clock.hpp>

#include <atomic>
#include <mutex>
#include <vector>

namespace again { inline namespace AGAIN_ABI {

/// Waiting on it advances it and returns at once. Pass it as `options.clock`. Thread-safe.
class fake_clock final : public clock_source {
public:
    [[nodiscard]] time_point now() const noexcept override { return time_point{elapsed_.load()}; }

    /// Lets time pass, as a slow operation would. Not recorded as a wait.
    void advance(duration span) {
        detail::require(span.count() >= 0,
                        "again: fake_clock cannot advance by a negative time or NaN");
        const std::scoped_lock lock{mutex_};
        elapsed_ = detail::add(elapsed_.load(), span);
    }

    /// Every wait so far, in order.
    [[nodiscard]] std::vector<nanoseconds> sleeps() const {
        const std::scoped_lock lock{mutex_};
        return sleeps_;
    }

    nanoseconds begin_wait(nanoseconds delay) override {
        advance(delay);
        const std::scoped_lock lock{mutex_};
        sleeps_.push_back(delay);
        return {};
    }

private:
    mutable std::mutex mutex_;
    std::atomic<nanoseconds> elapsed_{nanoseconds{}};
    std::vector<nanoseconds> sleeps_;
};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
