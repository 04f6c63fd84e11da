// Consecutive calls, and how many of them were refused. The rest count as accepted at once, since
// a success may be slow.
#pragma once

#include <again/detail/health/call.hpp>

#include <algorithm>
#include <cstdint>

namespace again { inline namespace AGAIN_ABI { namespace detail {

struct stretch {
    /// One that has not begun begins at its first refusal.
    void count(const sent_call& call, time_point now) noexcept {
        if (first == 0) {
            first = call.number;
            began = now - call.took;
        }
        ++refused;
    }

    /// Ended at that call. A wave sent at one instant shows no rate, so it counts as half a second.
    [[nodiscard]] stretch up_to(std::uint64_t last, time_point now) const noexcept {
        stretch ended = *this;
        ended.calls = static_cast<double>(last + 1 - std::min(first, last));
        ended.seconds = std::max(in_seconds(until(now, began)), 0.5);
        return ended;
    }

    /// Refusals per accepted call.
    [[nodiscard]] double odds() const noexcept { return refused / std::max(calls - refused, 0.5); }
    /// Calls a second. One or two refusals are too few to go by.
    [[nodiscard]] double accepted() const noexcept {
        return refused < 3 ? 0 : (calls - refused) / seconds;
    }

    std::uint64_t first = 0;
    time_point began{};
    double refused = 0;
    int cuts = 0;
    bool unpaced = false;
    double calls = 1; ///< these two once it has ended
    double seconds = 1;
};

/// Denser refusals are an outage, not noise.
inline constexpr double outage_odds = 4;

/// A server at its limit accepts as many calls however fast they come. So if slowing down has cost
/// half of what was accepted, and about the same share is refused, the load is not the cause.
inline bool slowing_was_futile(const stretch& fast, const stretch& slow) noexcept {
    constexpr double most_kept = 0.5;
    constexpr double fewest_accepted = 6;
    constexpr double sampling_error = 3; // as a factor, in the odds of so few refusals
    return fast.calls - fast.refused >= fewest_accepted &&
           slow.accepted() < most_kept * fast.accepted() &&
           slow.odds() < std::min(sampling_error * fast.odds(), outage_odds) &&
           fast.odds() < sampling_error * slow.odds();
}

}}} // namespace again::AGAIN_ABI::detail
