// A clock for tests of code that retries.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/clock.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace again { inline namespace AGAIN_ABI {

/// Waiting on it advances it and returns at once. Pass it as `options.clock`. Thread-safe.
///
/// Threads' waits overlap, so each thread sees only the time that its own have taken. The thread
/// that made the clock sees the furthest, and all the others go on from what it has seen.
class fake_clock final : public clock_source {
public:
    [[nodiscard]] time_point now() const noexcept override {
        const std::scoped_lock lock{mutex_};
        return seen();
    }

    /// Lets time pass for everyone, as a slow operation would. Not recorded as a wait.
    void advance(duration span) {
        detail::require(span.count() >= 0,
                        "again: a clock cannot advance by a negative time or NaN");
        const std::scoped_lock lock{mutex_};
        shared_ = detail::add(seen(), span);
    }

    /// Every wait so far, in order.
    [[nodiscard]] std::vector<nanoseconds> sleeps() const {
        const std::scoped_lock lock{mutex_};
        return sleeps_;
    }

    nanoseconds begin_wait(nanoseconds delay) override {
        const std::scoped_lock lock{mutex_};
        sleeps_.push_back(delay);
        const time_point end = detail::add(seen(), detail::longer(delay, {}));
        (std::this_thread::get_id() == maker_ ? shared_ : own_[std::this_thread::get_id()]) = end;
        furthest_ = std::max(furthest_, end);
        return {};
    }

private:
    /// The time on this thread.
    time_point seen() const noexcept {
        if (std::this_thread::get_id() == maker_) {
            return shared_ = std::max(shared_, furthest_);
        }
        const auto own = own_.find(std::this_thread::get_id());
        return own != own_.end() ? std::max(shared_, own->second) : shared_;
    }

    mutable std::mutex mutex_;
    std::thread::id maker_ = std::this_thread::get_id();
    mutable time_point shared_; // that every thread has reached
    time_point furthest_;
    std::map<std::thread::id, time_point> own_;
    std::vector<nanoseconds> sleeps_;
};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
