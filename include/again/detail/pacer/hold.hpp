// Whether a server's hint is meant for everyone. One alone may be about its own resource or tenant,
// so it takes two in a row, or as many as make an outage once a hint has proved to be a stray.
#pragma once

#include <again/detail/health/outage.hpp>
#include <again/guard.hpp>

#include <algorithm>
#include <cstdint>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class hint_hold {
public:
    [[nodiscard]] time_point opens_at() const noexcept {
        return holds_ ? std::min(end_, test_at_) : time_point::min();
    }

    /// A stop, with the server's own hint, for a caller who cannot wait so long.
    [[nodiscard]] admission answer(const ticket& caller, time_point now) const noexcept {
        return holds_ && now < end_ && test_at_ == time_point::max() ? caller.hold_until(told_, now)
                                                                     : admission::go();
    }

    /// True if a caller that would be refused may go instead, to see whether the hints were strays.
    [[nodiscard]] bool spares(const ticket& caller, time_point now) const noexcept {
        return now >= look_at_ && answer(caller, now).what == admission::action::stop;
    }

    /// True for the first call after a hold.
    bool on_send(time_point now) noexcept {
        test_at_ = time_point::max();
        if (holds_ && now >= look_at_) {
            look_at_ = add(began_, scale(now - began_, look_spacing));
        }
        const bool resumes = holds_ && now >= end_;
        if (resumes) {
            holds_ = false;
            hints_ = 0;
        }
        return resumes;
    }

    /// For a failure within the present run. True if it had a hint that holds everyone.
    bool on_failure(const sent_call& call, nanoseconds hint, nanoseconds trusted, const outage& run,
                    time_point now) noexcept {
        if (!call.first) { // It may be a stray's, again.
            return false;
        }
        if (hint.count() == 0) {
            hints_ = 0;
            return false;
        }
        // The longer hint wins, unless it may be a stray.
        if (const time_point told = add(now, hint);
            now >= end_ || (strays_ ? told < told_ : told > told_)) {
            told_ = told;
            end_ = add(now, shorter(hint, trusted));
        }
        ++hints_;
        // Where calls have been succeeding, two may be a coincidence, so a third is sent to see.
        test_at_ = answered_ && !holds_ && hints_ == 2 ? add(now, moment) : time_point::max();
        if (!holds_) {
            began_ = now;
            look_at_ = add(now, first_look);
        }
        holds_ = holds_ || run.weigh(hints_) >= (strays_ ? run.needed() : 2);
        return holds_;
    }

    /// A call sent after the failed ones has been answered.
    void on_recovery(time_point now) noexcept {
        if (end_ != time_point::min()) {
            const bool strays = strays_ || now < end_;
            *this = {};
            strays_ = strays;
        }
        answered_ = true;
    }

private:
    /// Time for calls in flight to answer.
    static constexpr std::chrono::milliseconds moment{150};
    /// So that a hold of an hour costs the server six calls.
    static constexpr std::chrono::seconds first_look{1};
    static constexpr double look_spacing = 4;

    time_point end_ = time_point::min();  // a hint is trusted only up to its caller's `max_hint`
    time_point told_ = time_point::min(); // the end that the server gave
    time_point test_at_ = time_point::max();
    time_point began_; // the hold
    time_point look_at_ = time_point::max();
    std::int64_t hints_ = 0; // in a row
    bool holds_ = false;
    bool strays_ = false;
    bool answered_ = false;
};

}}} // namespace again::AGAIN_ABI::detail
