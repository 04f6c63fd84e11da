// One limit that the server announces, and that other processes may be drawing on unseen.
#pragma once

#include <again/detail/pacer/crowd.hpp>
#include <again/quota.hpp>

#include <algorithm>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// A reading, with the call that brought it.
struct dated_quota : quota {
    double spent; ///< by that call
    time_point sent;
    time_point received;
    nanoseconds trusted; ///< the longest wait that it may cause

    [[nodiscard]] time_point doubted_at() const noexcept { return add(received, trusted); }
    [[nodiscard]] time_point resets_at() const noexcept {
        return add(from_reply ? received : sent, reset);
    }
};

class announced_limit {
public:
    explicit announced_limit(const dated_quota& first) noexcept
        : latest_{first}, size_{std::max(first.limit, first.remaining)},
          resets_at_{first.resets_at()}, round_trip_{first.received - first.sent},
          window_{first.reset}, is_bucket_{first.is_bucket}, crowd_{first.spent} {}

    [[nodiscard]] const dated_quota& latest() const noexcept { return latest_; }
    [[nodiscard]] double size() const noexcept { return size_; }
    [[nodiscard]] time_point resets_at() const noexcept { return resets_at_; }
    [[nodiscard]] double per_second() const noexcept {
        return is_bucket_ ? refill() : size_ / in_seconds(longer(window_, round_trip_ + jitter));
    }

    /// A count that never moves says nothing, and nor does a window that is over before it is heard
    /// of.
    [[nodiscard]] bool is_believed() const noexcept {
        const nanoseconds shortest =
            scale(round_trip_, crowd::memory) + (latest_.from_reply ? 2 * rounding : nanoseconds{});
        return has_moved_ && doubts_ < most_doubts &&
               (is_bucket_ || !has_turned_ || window_ >= shortest);
    }

    void on_reading(const dated_quota& next, bool accepted) noexcept {
        round_trip_ += accepted ? (next.received - next.sent - round_trip_) / 4 : nanoseconds{};
        size_ = std::max(size_, next.remaining);
        crowd_.on_spending(next.spent);
        has_moved_ = has_moved_ || !accepted || next.remaining != latest_.remaining;
        doubts_ = !accepted && next.remaining < reserve * size_ + 1
                      ? -forgiven
                      : std::min(doubts_ + (accepted && is_implausible(next) ? 1 : 0), most_doubts);
        // How far apart two readings may put one reset.
        const nanoseconds slack =
            rounding * (next.from_reply ? 2 : 1) + jitter + (next.received - next.sent);
        const bool later = next.resets_at() > add(resets_at_, slack);
        const bool due = add(next.received, slack) >= resets_at_;
        if (later && !due && !is_bucket_ && !std::exchange(has_slid_, true)) {
            return; // Once may be a slip.
        }
        is_bucket_ = is_bucket_ || (later && !due);
        if (is_bucket_) {
            read_bucket(next);
        } else if (later || (due && next.remaining > latest_.remaining &&
                             next.resets_at() > add(resets_at_, rounding + jitter))) {
            begin_window(next);
        } else if (add(next.resets_at(), has_turned_ && next.sent < latest_.sent - jitter
                                             ? rounding + jitter
                                             : slack) >= resets_at_) {
            resets_at_ = std::min(resets_at_, next.resets_at()); // Resets are rounded up.
            if (next.remaining <= latest_.remaining || follows_latest(next)) {
                adopt(next, std::max(latest_.remaining, next.remaining));
            }
        }
    }

    /// When a call may go, if calls that cost `in_flight` are out and the latest went at
    /// `last_send`.
    [[nodiscard]] time_point opens_at(double cost, double in_flight,
                                      time_point last_send) const noexcept {
        const bool capped = !is_bucket_ && latest_.counts == quota::unit::requests;
        const double sharers = capped ? std::min(crowd_.size(), largest_crowd) : crowd_.size();
        const double needed = std::max(std::min(cost, size_), std::min(cost * sharers, size_ / 2)) +
                              in_flight * (1 + others_charged * (sharers - 1));
        const time_point doubted = latest_.doubted_at();
        if (is_bucket_) {
            const double wanted =
                needed + std::min(reserve * size_, largest_crowd * cost * sharers);
            return std::min(refilled_to(in_flight > 0 ? wanted : std::min(wanted, size_)),
                            std::max(doubted, add(last_send, round_trip_)));
        }
        if (latest_.remaining >= needed) {
            return time_point::min();
        }
        // At the reset one call goes, and then the mean rate until a reading comes.
        const time_point reset = std::min(add(resets_at_, jitter / 2), doubted);
        return last_send < reset
                   ? reset
                   : add(last_send, shorter(from_seconds(cost / per_second()), latest_.trusted));
    }

    /// When the server itself would take a call of that cost, by its own word.
    [[nodiscard]] time_point has_room_at(double cost) const noexcept {
        const double wanted = std::min(cost, size_);
        return is_bucket_ || wanted <= latest_.remaining ? refilled_to(wanted) : resets_at_;
    }

private:
    /// Calls sent this close together may arrive in either order.
    static constexpr nanoseconds jitter = std::chrono::milliseconds{100};
    /// Of times in headers.
    static constexpr nanoseconds rounding = std::chrono::seconds{1};
    /// What others spend beside a call is charged for the round trip that the reading missed, for
    /// the next, and once more for error.
    static constexpr double others_charged = 3;
    /// The share of a bucket that is kept for uneven costs and rounding.
    static constexpr double reserve = 0.1;
    /// Or a quiet process would wait for a window's reset while plenty remains.
    static constexpr double largest_crowd = 100;

    /// After so many implausible readings a limit is ignored, until a refusal bears it out. That
    /// earns it a few more.
    static constexpr int most_doubts = 2;
    static constexpr int forgiven = 16;

    /// A bucket refills what it lacks by its reset.
    [[nodiscard]] double refill() const noexcept {
        const double seconds = in_seconds(until(resets_at_, latest_.sent));
        return seconds > 0 ? (size_ - latest_.remaining) / seconds : 0;
    }

    [[nodiscard]] time_point refilled_to(double wanted) const noexcept {
        const double lacking = wanted - latest_.remaining;
        return lacking > 0 && refill() > 0 ? add(latest_.sent, from_seconds(lacking / refill()))
                                           : time_point::min();
    }

    [[nodiscard]] bool follows_latest(const dated_quota& next) const noexcept {
        return next.sent >= latest_.received;
    }

    /// For an accepted call. Within a window the count should fall, and after a wait for the quota
    /// to come back there should be more than nothing.
    [[nodiscard]] bool is_implausible(const dated_quota& next) const noexcept {
        if (!follows_latest(next)) {
            return false;
        }
        if (!is_bucket_ && add(next.received, 2 * rounding) < resets_at_) {
            return next.remaining >= latest_.remaining && next.counts == quota::unit::requests;
        }
        return std::max(next.remaining, latest_.remaining) <= 1 && size_ > 2;
    }

    void read_bucket(const dated_quota& next) noexcept {
        const double expected = std::min(
            size_, latest_.remaining + refill() * in_seconds(until(next.sent, latest_.sent)));
        if (next.sent > latest_.sent + jitter ||
            (next.sent >= latest_.sent - jitter && next.remaining < expected)) {
            adopt(next, expected);
            resets_at_ = next.resets_at();
        }
    }

    void begin_window(const dated_quota& next) noexcept {
        window_ = longer(has_turned_ ? window_ : nanoseconds{}, next.reset);
        has_turned_ = true;
        crowd_.on_new_window();
        latest_ = next;
        resets_at_ = next.resets_at();
    }

    void adopt(const dated_quota& next, double expected) noexcept {
        crowd_.on_fall(expected - next.remaining, in_seconds(until(next.sent, latest_.sent)) /
                                                      in_seconds(round_trip_ + nanoseconds{1}));
        latest_ = next;
    }

    dated_quota latest_;
    double size_;
    time_point resets_at_;
    nanoseconds round_trip_;
    nanoseconds window_; // the longest reset seen as a window began
    bool is_bucket_;
    int doubts_ = 0;
    bool has_moved_ = false;
    bool has_slid_ = false;   // its reset has moved later before it was due
    bool has_turned_ = false; // a window has been seen to begin
    crowd crowd_;
};

}}} // namespace again::AGAIN_ABI::detail
