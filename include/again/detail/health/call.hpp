// What guards that learn know about an attempt.
#pragma once

#include <again/guard.hpp>

#include <cstdint>

namespace again { inline namespace AGAIN_ABI { namespace detail {

struct sent_call {
    /// From a ticket whose note is its number, noted as it was sent.
    sent_call(const ticket& caller, const report& result, time_point now) noexcept
        : number{caller.note}, first{caller.attempt == 1}, awaits_retry{first && result.next_delay},
          took{until(now, caller.noted_at)} {}

    std::uint64_t number; ///< in the order of sending, from 1
    bool first;           ///< not a retry, and so fresh evidence
    bool awaits_retry;    ///< a first attempt, whose call goes on
    nanoseconds took;
};

constexpr double in_seconds(nanoseconds span) noexcept {
    return std::chrono::duration<double>{span}.count();
}
constexpr nanoseconds from_seconds(double seconds) noexcept {
    return saturate(std::chrono::duration<double>{seconds});
}

/// A caller that wakes this late keeps its slot, so that timer latency does not lower a rate.
inline constexpr std::chrono::milliseconds timer_slack{2};

/// A cost that would keep everyone waiting longer is more likely a mistake than a plan. A caller
/// that means it says so with its `max_hint`.
inline nanoseconds longest_slot(const ticket& caller) noexcept {
    return longer(caller.max_hint, std::chrono::minutes{2});
}

inline bool is_too_costly(const ticket& caller, double per_second) noexcept {
    return caller.cost > 1 && caller.cost > per_second * in_seconds(longest_slot(caller));
}

}}} // namespace again::AGAIN_ABI::detail
