// One attempt's hold on the guards: the inside of a `permit`.
#pragma once

#include <again/guard.hpp>

#include <array>
#include <bit>
#include <new>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class progress;

class tickets : pinned {
public:
    explicit tickets(waker* wakes, bool holds_thread = false) noexcept
        : waker_{wakes}, holds_thread_{holds_thread} {}
    ~tickets() {
        abandon();
        if (slots_ != few_.data()) {
            delete[] slots_;
        }
    }

    void abandon(bool cancelled = false) noexcept {
        if (held_ != 0) {
            release_unreported(cancelled);
        }
    }

private:
    friend class progress;

    struct holding {
        guard* owner;
        again::ticket ticket;
    };

    /// Left uninitialized until used, so that a call with no guards pays nothing for them.
    union slot {
        slot() noexcept {} // NOLINT(modernize-use-equals-default): that would be deleted
        holding value;
    };

    /// Asks every guard, and refunds the others if one objects. A stop wins over a wait, though no
    /// guard that blocks is asked just for that. A guard where this caller
    /// is queued is asked first. So no caller is ever in two queues, and lists in different orders
    /// cannot deadlock. `now` is brought up to date after each guard that blocks.
    AGAIN_INLINE admission acquire(const guard_list& guards, ticket fresh, time_point& now) {
        if (granted_) { // The last attempt was never reported.
            abandon();
        }
        attempt_ = fresh.attempt;
        if (held_ != 0) {
            holding& queued = slots_[std::countr_zero(held_)].value;
            if (const admission answer = ask(queued, now); answer.what != admission::action::go) {
                return answer;
            }
            fresh.since = queued.ticket.since;
        } else if (guards.size() > few_.size() && slots_ == few_.data()) {
            slots_ = new slot[guard_list::capacity];
        }
        admission objection = admission::go();
        unsigned place = 0; // the bit of the first guard to say wait
        for (unsigned index = 0; index < guards.size(); ++index) {
            guard* const next = guards.begin()[index];
            if ((held_ >> index & 1U) != 0 || (place != 0 && next->blocks())) {
                continue;
            }
            const admission answer = ask(*new (&slots_[index].value) holding{next, fresh}, now);
            if (answer.what == admission::action::stop) {
                release({report::fate::unsent}, now);
                return answer;
            }
            held_ |= 1U << index;
            if (answer.what == admission::action::wait && place == 0) {
                objection = answer;
                place = 1U << index;
            }
        }
        granted_ = place == 0;
        if (!granted_) {
            held_ &= ~place;
            release({report::fate::unsent}, now);
            held_ = place;
        }
        return objection;
    }

    AGAIN_INLINE admission ask(holding& asked, time_point& now) {
        const admission answer = asked.owner->admit(asked.ticket, now);
        attempt_ = asked.ticket.attempt > attempt_ ? asked.ticket.attempt : attempt_;
        if (timed_ && asked.owner->blocks()) {
            now = detail::now(clock_);
        }
        return answer;
    }

    AGAIN_NOINLINE void release_unreported(bool cancelled) noexcept {
        release({.what = granted_ ? report::fate::abandoned : report::fate::unsent,
                 .cancelled = cancelled},
                detail::now(clock_));
    }

    void release(const report& result, time_point now) noexcept {
        for (; held_ != 0; held_ &= held_ - 1) {
            holding& next = slots_[std::countr_zero(held_)].value;
            next.owner->release(next.ticket, result, now);
        }
        granted_ = false;
    }

    waker* waker_;
    const clock_source* clock_ = nullptr;
    int attempt_ = 0;   // the highest number that any guard gave it
    int copy_ = 0;      // above 0 for a hedge
    unsigned held_ = 0; // a bit for each slot, and a slot for each guard
    bool holds_thread_;
    bool granted_ = false;
    bool timed_ = false;        // the attempt reads the clock
    std::array<slot, 3> few_;   // enough for most calls, and small enough for 100,000 waiting ones
    slot* slots_ = few_.data(); // owned, if there are more
};

}}} // namespace again::AGAIN_ABI::detail
