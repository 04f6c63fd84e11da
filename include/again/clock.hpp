// Durations, time points, and where a call takes its time from.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/duration.hpp>

#include <chrono>

namespace again { inline namespace AGAIN_ABI {

using nanoseconds = std::chrono::nanoseconds;
using time_point = std::chrono::steady_clock::time_point;

/// The type of every duration parameter: takes any `std::chrono::duration` but no bare number, and
/// reads back as `std::chrono::nanoseconds`.
struct duration : nanoseconds {
    constexpr duration() noexcept : nanoseconds{0} {}

    template <class Rep, class Period>
    constexpr duration(std::chrono::duration<Rep, Period> value) noexcept
        : nanoseconds{detail::saturate(value)} {}
};

namespace detail {
struct on_clock;
}

/// The same for time points. One of `system_clock` keeps the distance from now that it has as it
/// is given, whatever then happens to the time of day.
struct instant : time_point {
    template <class Duration>
    constexpr instant(std::chrono::time_point<std::chrono::steady_clock, Duration> value) noexcept
        : again::time_point{detail::saturate(value.time_since_epoch())} {}

    template <class Duration>
    instant(std::chrono::sys_time<Duration> value) noexcept
        : again::time_point{max()}, from_system_{true} {
        const again::time_point given{detail::saturate(value.time_since_epoch())};
        const again::time_point today{
            detail::saturate(std::chrono::system_clock::now().time_since_epoch())};
        if (given != max()) {
            again::time_point::operator=(
                detail::add(std::chrono::steady_clock::now(), detail::until(given, today)));
        }
    }

private:
    friend detail::on_clock;
    bool from_system_ = false;
};

/// A replacement for `steady_clock`, for tests and simulations.
class clock_source : detail::pinned {
public:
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

struct on_clock {
    /// An instant as a call's clock would show it. One from `system_clock` is a real time away.
    static time_point of(const instant& time, const clock_source* clock) noexcept {
        const bool moves = time.from_system_ && clock != nullptr && time != time_point::max();
        return moves ? add(clock->now(), until(time, now(nullptr))) : time_point{time};
    }
};

/// The real time to wait for `delay`.
inline nanoseconds real_wait(clock_source* clock, nanoseconds delay) {
    return clock != nullptr ? clock->begin_wait(delay) : delay;
}

} // namespace detail
}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
