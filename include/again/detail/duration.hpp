// Arithmetic on times that saturates instead of overflowing.
#pragma once

#include <again/detail/config.hpp>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <ratio>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

using std::chrono::nanoseconds;
using time_point = std::chrono::steady_clock::time_point;

/// NaN becomes the most negative value, so that every check for a negative setting rejects it too.
template <class Rep, class Period>
constexpr nanoseconds saturate(std::chrono::duration<Rep, Period> value) noexcept {
    using scale = std::ratio_divide<Period, std::nano>;
    constexpr std::int64_t largest = nanoseconds::max().count();
    if constexpr (std::integral<Rep> && scale::den == 1) {
        if (std::cmp_greater(value.count(), largest / scale::num)) {
            return nanoseconds::max();
        }
        if (std::cmp_less(value.count(), -largest / scale::num)) {
            return nanoseconds::min();
        }
        return nanoseconds{static_cast<std::int64_t>(value.count()) * scale::num};
    } else {
        const long double count = static_cast<long double>(value.count()) * scale::num / scale::den;
        if (count >= static_cast<long double>(largest)) {
            return nanoseconds::max();
        }
        if (count > -static_cast<long double>(largest)) {
            return nanoseconds{static_cast<std::int64_t>(count + (count < 0 ? -0.5L : 0.5L))};
        }
        return nanoseconds::min();
    }
}

/// `value * factor^power` to the nearest nanosecond, saturating. No argument may be negative.
constexpr nanoseconds scale(nanoseconds value, double factor, int power = 1) noexcept {
    auto count = static_cast<double>(value.count());
    for (; power > 0; power /= 2, factor *= factor) {
        count *= power % 2 == 1 ? factor : 1;
    }
    count += 0.5; // Rounds, since it is not negative.
    return count < 0x1p63 ? nanoseconds{static_cast<std::int64_t>(count)} : nanoseconds::max();
}

/// `start + span`, for a span that is not negative.
constexpr nanoseconds add(nanoseconds start, nanoseconds span) noexcept {
    return start > nanoseconds::max() - span ? nanoseconds::max() : start + span;
}

constexpr time_point add(time_point start, nanoseconds span) noexcept {
    return time_point{add(start.time_since_epoch(), span)};
}

/// The time from `now` to `end`, or zero if that has passed.
constexpr nanoseconds until(time_point end, time_point now) noexcept {
    if (end <= now) {
        return {};
    }
    return now < time_point{} ? add(end.time_since_epoch(), -now.time_since_epoch()) : end - now;
}

constexpr nanoseconds shorter(nanoseconds a, nanoseconds b) noexcept { return b < a ? b : a; }
constexpr nanoseconds longer(nanoseconds a, nanoseconds b) noexcept { return b > a ? b : a; }

}}} // namespace again::AGAIN_ABI::detail
