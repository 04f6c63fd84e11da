// One attempt's hold on the guards.
#pragma once

#include <again/core/clock.hpp>
#include <again/core/guard.hpp>

#include <array>
#include <cstddef>
#include <new>

namespace again::inline AGAIN_ABI {

class retry_state;

/// Holds what the guards granted to one attempt, or its place in a queue, and gives it back when
/// destroyed. It is empty again after `retry_state::report`, ready for the next attempt.
class permit {
public:
    /// For a caller that polls while it is in a guard's queue.
    permit() noexcept : waker_{nullptr} {}
    /// For a caller that a guard can wake. The waker must outlive the permit.
    explicit permit(waker& wakes) noexcept : waker_{&wakes} {}

    permit(const permit&) = delete;
    permit& operator=(const permit&) = delete;
    ~permit() {
        abandon();
        delete[] many_;
    }

    /// Gives everything back with no verdict.
    void abandon() noexcept {
        if (held_ != 0) {
            release_unreported();
        }
    }

private:
    friend class retry_state;

    struct holding {
        guard* owner;
        again::ticket ticket;
    };

    /// Left uninitialized until used, so that a call with no guards pays nothing for them.
    union slot {
        slot() noexcept {} // NOLINT(modernize-use-equals-default): that would be deleted
        holding value;
    };

    /// The tickets form a ring, so that one stays where it is when those before it are refunded.
    holding& place(std::size_t age) noexcept {
        const std::size_t index = first_ + age;
        return (many_ != nullptr ? many_[index % guard_list::capacity] : few_[index % few_.size()])
            .value;
    }

    /// Asks every guard until one objects, and then refunds the others. A guard where this permit
    /// is queued is asked first. So no caller is ever in two queues, and lists in different orders
    /// cannot deadlock. `now` is brought up to date after each guard that blocks.
    AGAIN_NOINLINE admission acquire(const guard_list& guards, ticket fresh,
                                     const clock_source* clock, time_point& now) {
        if (granted_) { // The last attempt was never reported.
            abandon();
        }
        clock_ = clock;
        fresh.waker = waker_;
        fresh.since = now;
        const guard* asked_first = nullptr;
        if (held_ != 0) {
            holding& queued = place(0);
            const admission answer = ask(queued, now);
            if (answer.what != admission::action::go) {
                return answer;
            }
            asked_first = queued.owner;
            fresh.since = queued.ticket.since;
        } else {
            first_ = 0;
            if (guards.size() > few_.size() && many_ == nullptr) {
                many_ = new slot[guard_list::capacity];
            }
        }
        for (guard* const each : guards) {
            if (each == asked_first) {
                continue;
            }
            holding& next = *new (&place(held_)) holding{each, fresh};
            const admission answer = ask(next, now);
            if (answer.what != admission::action::go) {
                release({report::fate::unsent}, now);
                held_ = answer.what == admission::action::wait ? 1 : 0;
                return answer;
            }
            ++held_;
        }
        granted_ = true;
        return admission::go();
    }

    /// The highest number that any guard gave the attempt.
    [[nodiscard]] int attempt() noexcept {
        int highest = 0;
        for (std::size_t age = 0; age < held_; ++age) {
            highest = place(age).ticket.attempt > highest ? place(age).ticket.attempt : highest;
        }
        return highest;
    }

    admission ask(holding& asked, time_point& now) const {
        const admission answer = asked.owner->admit(asked.ticket, now);
        if (asked.owner->blocks()) {
            now = detail::now(clock_);
        }
        return answer;
    }

    AGAIN_NOINLINE void release_unreported() noexcept {
        release({granted_ ? report::fate::abandoned : report::fate::unsent}, detail::now(clock_));
    }

    AGAIN_NOINLINE void release(const report& result, time_point now) noexcept {
        for (; held_ != 0; --held_, ++first_) {
            holding& oldest = place(0);
            oldest.owner->release(oldest.ticket, result, now);
        }
        granted_ = false;
    }

    waker* waker_;
    const clock_source* clock_ = nullptr;
    bool granted_ = false;
    std::size_t first_ = 0;
    std::size_t held_ = 0;
    std::array<slot, 3> few_; // enough for most calls, and small enough for 100,000 waiting ones
    slot* many_ = nullptr;    // owned; a unique_ptr would add to every user's compile time
};

} // namespace again::inline AGAIN_ABI
