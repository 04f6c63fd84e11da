// A limit that the pacer is told.
#pragma once

#include <again/detail/health/call.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Each call takes a slot as long as its cost, and may go up to `burst` before its slot.
class told_limit {
public:
    static constexpr double none = std::numeric_limits<double>::infinity();

    told_limit(double per_second, nanoseconds burst) noexcept
        : per_second_{per_second}, burst_{shorter(burst, longest_burst)} {}

    [[nodiscard]] double per_second() const noexcept { return per_second_; }
    [[nodiscard]] time_point opens_at() const noexcept {
        return booked_ == time_point::min() ? booked_ : booked_ - burst_;
    }

    void on_send(std::uint64_t number, double cost, bool queued, time_point now) noexcept {
        if (per_second_ != none) {
            credit_ = queued ? credit_ : nanoseconds{};
            const nanoseconds paid = shorter(credit_, span_of(cost));
            credit_ -= paid;
            booked_ = add(queued && booked_ >= now - timer_slack ? booked_ : std::max(booked_, now),
                          span_of(cost) - paid);
            latest_ = number;
        }
    }

    /// Only the latest slot can be given back, since a later one was spaced from it.
    void on_unsent(std::uint64_t number, double cost) noexcept {
        if (number == latest_) {
            booked_ -= span_of(cost);
            latest_ = 0;
        }
    }

    /// A call took `extra` more than it was charged, which may be negative. What cannot shorten
    /// the present wait is kept for those who are queued.
    void settle(double extra, nanoseconds longest, time_point now) noexcept {
        if (per_second_ == none) {
            return;
        }
        if (extra >= 0) {
            booked_ = add(std::max(booked_, now), shorter(span_of(extra), longest));
            return;
        }
        const nanoseconds taken = shorter(span_of(-extra), until(booked_, now));
        booked_ -= taken;
        credit_ = add(credit_, span_of(-extra) - taken);
    }

private:
    static constexpr std::chrono::years longest_burst{100};

    [[nodiscard]] nanoseconds span_of(double cost) const noexcept {
        return from_seconds(cost / per_second_);
    }

    double per_second_;
    nanoseconds burst_;
    time_point booked_ = time_point::min();
    nanoseconds credit_{};
    std::uint64_t latest_ = 0;
};

}}} // namespace again::AGAIN_ABI::detail
