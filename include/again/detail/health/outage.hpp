// Whether a service is down. The breaker and the pacer share this notion.
//
// An outage is a run of failed calls that chance would hardly give, at the share that usually
// fails. Only first attempts count, since a call that can never succeed fails on all its retries.
// The run is taken in the order of sending, since failures overtake slow successes.
#pragma once

#include <again/detail/health/call.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class outage {
public:
    /// Trades wasted probes against a late recovery.
    static constexpr nanoseconds longest_rest = std::chrono::seconds{5};

    /// Numbers an attempt. Exactly one of the next four must follow.
    std::uint64_t on_send() noexcept {
        ++in_flight_;
        return ++sent_;
    }

    void on_unsent(const sent_call& call) noexcept {
        if (call.number == sent_ && call.number > answered_) { // Leaves no gap in a run.
            --in_flight_;
            --sent_;
        } else {
            on_no_evidence(call);
        }
    }

    void on_no_evidence(const sent_call& call) noexcept {
        --in_flight_;
        if (run_.failed > 0 && call.number >= run_.first) {
            run_.last = std::max(run_.last, call.number);
            ++run_.returned;
        }
    }

    /// True unless the call was sent before the present run.
    bool on_answer(const sent_call& call) noexcept {
        --in_flight_;
        share_ -= call.first ? share_ / memory : 0;
        answered_ = std::max(answered_, call.number);
        if (call.number < run_.first) {
            return false;
        }
        answered_ = std::max(answered_, run_.last);
        run_ = {};
        return true;
    }

    /// True unless a later call has been answered.
    bool on_failure(const sent_call& call, time_point now) noexcept {
        const bool in_run = call.number > answered_;
        if (in_run && call.first) {
            if (run_.failed++ == 0) {
                const double improbable = std::log(odds) / std::log(std::max(share_, odds));
                run_.needed =
                    static_cast<int>(std::clamp(std::ceil(improbable), shortest_run, longest_run));
                run_.first = call.number;
                run_.began = now;
                run_.first_sent = now - call.took;
            }
            run_.first = std::min(run_.first, call.number);
        }
        run_.futile = run_.futile || (in_run && run_.failed > 0 && !call.awaits_retry);
        share_ += call.first && run_.failed <= run_.needed ? (1 - share_) / memory : 0;
        on_no_evidence(call);
        return in_run;
    }

    /// From now on, only a call sent after all that have failed so far can end the run: those
    /// around its start may have overtaken each other.
    void confirm() noexcept {
        if (run_.failed == 0) {
            return;
        }
        answered_ = std::max(answered_, run_.last - 1);
        run_.first = run_.last;
        run_.returned = 1;
    }

    /// Ends the run, and keeps what has been sent out of the next.
    void forget() noexcept {
        run_ = {};
        share_ = 0;
        answered_ = sent_;
    }

    /// Attempts within the run that may yet succeed.
    [[nodiscard]] std::int64_t unanswered() const noexcept {
        const auto span = static_cast<std::int64_t>(run_.last - run_.first) + 1;
        return run_.failed == 0 ? 0 : std::clamp<std::int64_t>(span - run_.returned, 0, in_flight_);
    }

    /// What so many failures within the run are worth, beside those attempts.
    [[nodiscard]] std::int64_t weigh(std::int64_t failures) const noexcept {
        return failures - doubt * unanswered();
    }

    [[nodiscard]] std::int64_t length() const noexcept { return weigh(run_.failed); }
    [[nodiscard]] int needed() const noexcept { return run_.needed; }
    [[nodiscard]] bool likely() const noexcept { return run_.futile && length() >= run_.needed; }

    [[nodiscard]] bool follows(const ticket& caller) const noexcept {
        return caller.began < run_.first_sent;
    }
    /// A retry has failed too, or a call has ended. Some services fail every first attempt.
    [[nodiscard]] bool futile() const noexcept { return run_.futile; }
    /// A false alarm is over sooner.
    [[nodiscard]] bool has_lasted(time_point now) const noexcept {
        return now - run_.began >= std::chrono::seconds{1};
    }
    /// Too long for a run of bad items.
    [[nodiscard]] bool certain() const noexcept {
        return length() >= std::int64_t{4} * run_.needed;
    }

    /// How long to leave the service alone: twice as long as its trouble has lasted, so that a
    /// false alarm or a blip costs little.
    [[nodiscard]] nanoseconds rest(time_point now) const noexcept {
        return shorter(scale(until(now, run_.began), 2), longest_rest);
    }

    [[nodiscard]] std::uint64_t sent() const noexcept { return sent_; }
    [[nodiscard]] int in_flight() const noexcept { return in_flight_; }

private:
    /// How rarely chance may raise a false alarm, per call.
    static constexpr double odds = 1e-6;
    /// Fewer would be a hiccup at any share, and more would hide an outage after a bad spell.
    static constexpr double shortest_run = 5;
    static constexpr double longest_run = 60;
    /// The usual share is that of about this many calls.
    static constexpr double memory = 64;
    /// An unanswered attempt cancels this many failures, so a run needs four in five to fail.
    static constexpr int doubt = 4;

    struct run {
        std::int64_t failed = 0;
        std::int64_t returned = 0;
        std::uint64_t first = 0;
        std::uint64_t last = 0;
        int needed = 0;
        bool futile = false;
        time_point first_sent{};
        time_point began{}; // to fail
    };

    run run_;
    double share_ = 0;
    std::uint64_t sent_ = 0;
    std::uint64_t answered_ = 0; // no run reaches back to this call
    int in_flight_ = 0;
};

}}} // namespace again::AGAIN_ABI::detail
