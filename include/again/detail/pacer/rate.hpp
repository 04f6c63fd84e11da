// The rate at which the pacer sends: none until the server throttles, then a quick search for its
// limit, then slow growth and a cut at each refusal.
//
// Growth is a share of the rate per second, and a cut is a share per refusal. So the same constants
// serve any rate, and processes that share a limit converge, since a faster one meets more
// refusals. The constants were tuned in the fleet simulator.
#pragma once

#include <again/detail/health/call.hpp>
#include <again/detail/pacer/noise.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class rate {
public:
    static constexpr double unpaced = std::numeric_limits<double>::infinity();

    /// At a limit that it is told, it leaves the spacing to that.
    explicit rate(double limit) noexcept : limit_{limit}, rate_{limit} {}

    /// In cost a second.
    [[nodiscard]] double per_second() const noexcept { return rate_; }

    [[nodiscard]] time_point opens_at() const noexcept {
        return rate_ == limit_ || last_cost_ == 0
                   ? time_point::min()
                   : add(last_send_, from_seconds(last_cost_ / rate_));
    }

    /// The rate grows only while it holds callers back. That needs no success, which may take a
    /// minute to come: a refusal would have come at once.
    void on_send(std::uint64_t number, double cost, bool held_back, time_point now) noexcept {
        last_send_ = held_back ? std::max(opens_at(), now - timer_slack) : now;
        if (cost > 0) { // Small steps, so that no freak moves it far.
            unit_ = last_sent_ == 0 ? cost : std::clamp(cost, unit_ * 0.9, unit_ / 0.9);
        }
        last_cost_ = std::min(cost, std::max(outsize * unit_, rate_));
        last_sent_ = number;
        noise_.on_send();
        if (held_back) {
            needed_at_ = now;
            grow(last_cost_ / rate_);
        } else if (rate_ != limit_ && now - needed_at_ > release_after) {
            rate_ = limit_;
        }
    }

    void on_unsent(std::uint64_t number) noexcept {
        last_cost_ = number == last_sent_ ? 0 : last_cost_;
    }

    void on_success(double cost, time_point now) noexcept {
        noise_.on_success(rate_ == unpaced);
        if (now >= second_end_) {
            served_before_ = now - second_end_ < second ? served_ : 0;
            served_ = 0;
            second_end_ = add(now, second);
        }
        served_ += std::min(cost, outsize * unit_);
    }

    /// After an outage, starts a search from a rate that is likely to be safe. `backlog` counts the
    /// calls that are waiting or in flight, and `patience` is the time limit of one of them.
    void on_recovery(double backlog, nanoseconds patience, time_point now) noexcept {
        const double seconds =
            std::clamp(in_seconds(patience) / 2, in_seconds(timer_slack), outage_drain_seconds);
        search(backlog / seconds, std::max(served_, served_before_), 2 * search_growth, now);
    }

    /// Callers come back from a hold paced.
    void on_resume(double backlog, time_point now) noexcept {
        if (rate_ == unpaced) {
            search(backlog, now);
        }
        needed_at_ = now;
    }

    void on_throttle(const sent_call& call, double backlog, bool probing, time_point now) noexcept {
        refusal_seconds_ = in_seconds(call.took);
        noise_.on_refusal(call, now);
        if (rate_ != unpaced &&
            call.number <= changed_after_) { // Sent at a rate that is already gone.
            return;
        }
        if (probing) {
            rate_ = cut_by(repeat_cut);
            changed_after_ = last_sent_;
            return;
        }
        if (noise_.excuses(backlog)) {
            return;
        }
        if (rate_ == unpaced) {
            search(backlog, now);
            return;
        }
        // The faster it was growing, the further it has overshot.
        const bool repeats = call.number <= std::exchange(last_refused_, call.number) + 1;
        const double lower =
            cut_by(repeats ? repeat_cut
                           : std::min(steady_cut + overshoot_seconds * growth(), deepest_cut));
        const noise::remedy back = noise_.on_cut(call, rate_ / unit_, last_sent_, now);
        change_to(back.calls_a_second > 0 ? std::min(unit_ * back.calls_a_second, limit_) : lower,
                  now);
        first_growth_ = back.search ? fastest_growth : steady_growth;
    }

private:
    /// A search starts at the rate that would send the backlog in this time,
    static constexpr double drain_seconds = 8;
    static constexpr double outage_drain_seconds = 16; ///< or half of a time limit
    /// or at this share of what the server took in the last second (before an outage, all of it),
    static constexpr double served_share = 0.5;
    /// or at this many calls a second, whichever is most.
    static constexpr double slowest_start = 0.7;
    /// In calls a second: however often it is refused, it still tries once a minute.
    static constexpr double slowest = 1.0 / 60;

    // Growth, as shares of the rate a second.
    static constexpr double steady_growth = 0.02; ///< about one refusal in 4 s, at any rate
    static constexpr double search_growth =
        0.4; ///< twice that after an outage, when there is likely room
    static constexpr double fastest_growth = 1; ///< after a long calm
    /// Growth speeds up e-fold in this many calm seconds, to take up room that others have left.
    static constexpr double calm_seconds = 4;
    /// Growth is limited to this share while a refusal is on its way back,
    static constexpr double growth_per_refusal_time = 0.1;
    /// and to this share per call, since a slow sender learns little in a second.
    static constexpr double growth_per_call = 0.15;
    /// Likewise, one call counts for at most this many calm seconds.
    static constexpr double calm_seconds_per_call = 0.3;

    // Cuts, as shares of the rate.
    static constexpr double steady_cut = 0.22;
    static constexpr double overshoot_seconds = 0.25; ///< of growth, taken off as well
    static constexpr double deepest_cut = 0.5;
    static constexpr double repeat_cut = 0.1; ///< refusals in a row are mostly one event

    /// A learned rate charges no call more than this many usual costs, or a second if that is more.
    /// If it really took more, the server will say so.
    static constexpr double outsize = 8;

    /// Pacing ends when it has held nobody back for this long.
    static constexpr std::chrono::seconds release_after{30};
    static constexpr std::chrono::seconds second{1};

    void search(double backlog, time_point now) noexcept {
        const double lately =
            now < add(second_end_, second) ? std::max(served_, served_before_) : 0;
        search(backlog / drain_seconds, served_share * lately, search_growth, now);
    }

    void search(double calls_a_second, double served, double growth, time_point now) noexcept {
        change_to(
            std::min(limit_, std::max(unit_ * std::max(calls_a_second, slowest_start), served)),
            now);
        first_growth_ = growth;
        noise_.on_search(last_sent_, now);
    }

    [[nodiscard]] double cut_by(double share) const noexcept {
        return std::max(rate_ * (1 - share), std::min(rate_, unit_ * slowest));
    }

    [[nodiscard]] double growth() const noexcept {
        const double wanted =
            std::max(first_growth_,
                     std::min(first_growth_ * std::exp(calm_ / calm_seconds), fastest_growth));
        return wanted * refusal_seconds_ > growth_per_refusal_time
                   ? growth_per_refusal_time / refusal_seconds_
                   : wanted;
    }

    void grow(double seconds) noexcept {
        calm_ += std::min(seconds, calm_seconds_per_call);
        rate_ = std::min(limit_, rate_ * (1 + std::min(growth() * seconds, growth_per_call)));
    }

    void change_to(double next, time_point now) noexcept {
        rate_ = next;
        calm_ = 0;
        changed_after_ = last_sent_;
        needed_at_ = now;
    }

    double limit_;
    double rate_;
    double first_growth_ = steady_growth;
    double calm_ = 0; // seconds of paced sending since the last cut
    double refusal_seconds_ = 0;
    time_point needed_at_;
    time_point last_send_;
    double last_cost_ = 0;
    double unit_ = 1;             // the usual cost
    std::uint64_t last_sent_ = 0; // these three are call numbers
    std::uint64_t changed_after_ = 0;
    std::uint64_t last_refused_ = 0;
    time_point second_end_;
    double served_ = 0; // the cost that succeeded in the second up to `second_end_`
    double served_before_ = 0;
    noise noise_;
};

}}} // namespace again::AGAIN_ABI::detail
