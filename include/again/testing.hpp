// Clocks for tests of code that retries.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/clock.hpp>
#include <again/detail/testing/alarms.hpp>

#include <algorithm>
#include <condition_variable>
#include <cstddef>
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

    /// Asynchronous waits end in order: only the earliest moves the clock, and then wakes the next.
    nanoseconds ask(alarm& wait) override {
        const std::scoped_lock lock{mutex_};
        const bool in_attempt = wait.kind == alarm::use::attempt;
        if (alarms_.add(wait, seen()) && !in_attempt) {
            sleeps_.push_back(wait.delay);
            return {}; // Calls that are ready to run get their turn at this time.
        }
        if (const nanoseconds age = alarms_.age_of(wait); in_attempt && age < patience) {
            return patience - age;
        }
        if (wait.due > seen() && alarms_.earliest() != &wait) {
            return nanoseconds::max();
        }
        if (in_attempt && wait.due > seen()) {
            sleeps_.push_back(wait.due - seen());
        }
        shared_ = std::max(shared_, wait.due);
        wait.rings = true;
        return {};
    }

    void forget(alarm& wait) noexcept override {
        const std::scoped_lock lock{mutex_};
        const bool was_earliest = alarms_.earliest() == &wait;
        alarms_.remove(wait);
        if (was_earliest && alarms_.earliest() != nullptr) {
            alarms_.earliest()->waker->wake();
        }
    }

private:
    /// It stands still for a running attempt, until that is taken to hang.
    static constexpr nanoseconds patience = std::chrono::milliseconds{250};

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
    detail::alarms alarms_;
};

/// Moves only when it is told to, and then wakes those whose time has come. Thread-safe.
class manual_clock final : public clock_source {
public:
    [[nodiscard]] time_point now() const noexcept override {
        const std::scoped_lock lock{mutex_};
        return now_;
    }

    void advance(duration span) {
        detail::require(span.count() >= 0,
                        "again: a clock cannot advance by a negative time or NaN");
        const std::scoped_lock lock{mutex_};
        const time_point before = std::exchange(now_, detail::add(now_, span));
        alarms_.for_each([&](const alarm& each) {
            if (each.due > before && each.due <= now_) {
                each.waker->wake();
            }
        });
    }

    /// Blocks until at least so many callers are in a backoff or a queue that has yet to end. False
    /// if that takes longer than `patience`, in real time.
    [[nodiscard]] bool wait_for_callers(std::size_t count,
                                        duration patience = std::chrono::seconds{10}) const {
        std::unique_lock lock{mutex_};
        return added_.wait_for(lock, detail::shorter(patience, std::chrono::hours{24}), [&] {
            std::size_t waiting = 0;
            alarms_.for_each([&](const alarm& each) {
                waiting += each.due > now_ && each.kind != alarm::use::attempt ? 1 : 0;
            });
            return waiting >= count;
        });
    }

    nanoseconds begin_wait(nanoseconds delay) override { return delay; }

    nanoseconds ask(alarm& wait) override {
        const std::scoped_lock lock{mutex_};
        if (detail::add(now_, wait.delay) > now_ && alarms_.add(wait, now_)) {
            added_.notify_all();
        }
        wait.rings = wait.note == 0 || wait.due <= now_;
        return wait.rings ? nanoseconds{} : nanoseconds::max();
    }

    void forget(alarm& wait) noexcept override {
        const std::scoped_lock lock{mutex_};
        alarms_.remove(wait);
    }

private:
    mutable std::mutex mutex_;
    mutable std::condition_variable added_;
    time_point now_;
    detail::alarms alarms_;
};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
