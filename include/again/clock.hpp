// Durations, time points, and where a call takes its time from.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/duration.hpp>

#include <chrono>
#include <cstdint>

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
        const auto given = again::time_point{detail::saturate(value.time_since_epoch())};
        const auto today = again::time_point{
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

/// How a guard or a clock ends a caller's wait early. Each driver has its own.
class waker : detail::pinned {
public:
    virtual ~waker() = default;

    /// Called from any thread, usually under its caller's lock, so it must not call back.
    virtual void wake() noexcept = 0;
};

/// One wait, as a driver and a clock share it.
struct alarm {
    enum class use : std::uint8_t {
        thread,  ///< a thread blocks for what `begin_wait` said. It asks once, and any wake ends
                 ///< that
        task,    ///< an asynchronous call waits, and others may be about to
        attempt, ///< an attempt is running, and this is its timeout or its hedge
    };

    use kind;
    nanoseconds delay;
    again::waker* waker; ///< makes the driver ask again

    bool rings = false;     ///< set by the clock: the wait is over after the time just returned
    std::uint64_t note = 0; ///< the clock's own
    time_point due{};       ///< likewise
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

    /// Returns the real time after which to ask again, until it `rings`. By
    /// default it is `begin_wait`, but a running attempt is first given its time for real.
    virtual nanoseconds ask(alarm& wait) {
        if (wait.kind != alarm::use::attempt) {
            wait.rings = true;
            return wait.kind == alarm::use::task ? begin_wait(wait.delay) : wait.delay;
        }
        if (wait.note++ == 0) {
            wait.due = detail::add(now(), wait.delay);
        }
        const nanoseconds left = detail::until(wait.due, now());
        wait.rings = wait.note > 1 || left.count() == 0;
        return wait.rings && left.count() > 0 ? begin_wait(left) : left;
    }

    /// The driver has done with it.
    virtual void forget(alarm& /*wait*/) noexcept {}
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

/// Has a clock forget an alarm, however the wait ends.
struct alarm_scope : pinned {
    alarm_scope(clock_source* given, alarm& used) noexcept : clock{given}, wait{used} {}
    ~alarm_scope() {
        if (clock != nullptr) {
            clock->forget(wait);
        }
    }

    clock_source* clock;
    alarm& wait;
};

} // namespace detail
}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
