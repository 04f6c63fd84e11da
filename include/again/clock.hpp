// Where a call takes its time from.
#pragma once

#include <again/detail/duration.hpp>

namespace again::inline AGAIN_ABI {

/// A replacement for `steady_clock`, for tests and simulations.
class clock_source {
public:
    clock_source() = default;
    clock_source(const clock_source&) = delete;
    clock_source& operator=(const clock_source&) = delete;
    virtual ~clock_source() = default;

    /// Never goes backwards.
    [[nodiscard]] virtual time_point now() const noexcept = 0;

    /// A driver is about to wait for `delay` of this clock's time. Returns the real time that it
    /// should wait: a virtual clock advances itself and returns zero.
    virtual nanoseconds begin_wait(nanoseconds delay) = 0;
};

namespace detail {

inline time_point now(const clock_source* clock) noexcept {
    return clock != nullptr ? clock->now() : std::chrono::steady_clock::now();
}

/// The real time to wait for `delay`.
inline nanoseconds real_wait(clock_source* clock, nanoseconds delay) {
    return clock != nullptr ? clock->begin_wait(delay) : delay;
}

/// Longer waits are made in pieces, since condition variables and timers overflow on very long
/// ones.
inline constexpr std::chrono::hours longest_real_wait{24};

} // namespace detail
} // namespace again::inline AGAIN_ABI
