// How much everyone spends of a shared quota for each unit that we do.
#pragma once

#include <again/detail/health/call.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class crowd {
public:
    /// In round trips: one wave of calls misleads.
    static constexpr double memory = 4;

    explicit crowd(double first_cost) noexcept
        : ours_{std::max(first_cost, 1.0)}, everyones_{cautious * ours_} {}

    [[nodiscard]] double size() const noexcept { return std::max(everyones_ / ours_, 1.0); }

    void on_spending(double cost) noexcept { unseen_ += cost; }
    void on_new_window() noexcept { unseen_ = 0; }

    /// What remains has fallen by so much more than it was refilled, in so many round trips.
    void on_fall(double fall, double round_trips) noexcept {
        if (unseen_ > 0) {
            const double kept = std::exp(-round_trips / memory);
            everyones_ *= kept;
            ours_ = kept * ours_ + std::exchange(unseen_, 0);
        }
        everyones_ += fall;
    }

private:
    /// What it is taken to be until readings show it.
    static constexpr double cautious = 10;

    double ours_;
    double everyones_;
    double unseen_ = 0; // ours, since the last fall
};

}}} // namespace again::AGAIN_ABI::detail
