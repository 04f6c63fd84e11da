// The limits and hooks of a call.
#pragma once

#include <again/clock.hpp>
#include <again/detail/duration.hpp>
#include <again/detail/event.hpp>
#include <again/guard.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>

#ifdef __cpp_lib_jthread
#include <stop_token>
#endif

namespace again::inline AGAIN_ABI {

/// For `max_attempts`.
inline constexpr int unlimited = std::numeric_limits<int>::max();

/// A `double` that braces accept from any number, such as a `size_t` count of tokens.
class weight {
public:
    template <class Number>
        requires std::integral<Number> || std::floating_point<Number>
    constexpr weight(Number value) : value_{static_cast<double>(value)} {
        detail::require(value_ >= 0 && value_ <= std::numeric_limits<double>::max(),
                        "again: options.cost must be finite and not negative");
    }
    constexpr operator double() const noexcept { return value_; }

private:
    double value_;
};

struct options {
    /// Counts the first attempt, and applies beside a time limit too.
    int max_attempts = 5;
    /// From the start of the call. It cannot interrupt a blocking attempt.
    duration time_limit = nanoseconds::max();
    /// The earlier of this and the time limit applies.
    instant deadline = time_point::max();
    /// Shortens `attempt.remaining`. The curl and Asio adapters enforce it.
    duration attempt_timeout = nanoseconds::max();
    /// A longer hint from the server ends the call at once.
    duration max_hint = std::chrono::minutes{2};
#ifdef __cpp_lib_jthread
    /// Ends the call, waking it if it waits.
    std::stop_token stop{};
#endif
    /// The list is copied; the guards must outlive the call.
    guard_list guards{};
    /// The call's weight to a rate limit, such as its tokens.
    weight cost = 1;
    /// Called once per retry and once at the end.
    std::function<void(const event&)> observer{};
    /// Null for `steady_clock`.
    clock_source* clock = nullptr;
    /// Makes the delays reproducible. Workers that share a seed retry in step.
    std::optional<std::uint64_t> seed{};
};

namespace detail {

inline const options& default_options() {
    static const options defaults;
    return defaults;
}

inline void validate(const options& given) {
    require(given.max_attempts >= 1, "again: options.max_attempts must be at least 1");
    require(given.time_limit.count() >= 0, "again: options.time_limit must not be negative or NaN");
    require(given.attempt_timeout.count() > 0, "again: options.attempt_timeout must be positive");
    require(given.max_hint.count() >= 0, "again: options.max_hint must not be negative or NaN");
}

/// When a call that began at `start` runs out of time.
inline time_point end_of_call(const options& given, time_point start) noexcept {
    if (given.time_limit == nanoseconds::max()) {
        return given.deadline;
    }
    return time_point{shorter(add(start, given.time_limit).time_since_epoch(),
                              given.deadline.time_since_epoch())};
}

AGAIN_INLINE bool is_limited_or_observed(const options& given) noexcept {
    return given.time_limit != nanoseconds::max() || given.deadline != time_point::max() ||
           given.observer != nullptr;
}

/// True if anything but the count and the stop token has a say in an attempt, or hears of it.
AGAIN_INLINE bool is_watched(const options& given) noexcept {
    return is_limited_or_observed(given) || !given.guards.empty();
}

inline bool needs_time(const options& given, int attempt) noexcept {
    bool needed = is_limited_or_observed(given);
    for (const guard* const each : given.guards) {
        needed = needed || each->needs_time(attempt);
    }
    return needed;
}

AGAIN_INLINE bool stop_requested([[maybe_unused]] const options& given) noexcept {
#ifdef __cpp_lib_jthread
    return given.stop != std::stop_token{} &&
           given.stop.stop_requested(); // No call if there is none.
#else
    return false;
#endif
}

inline bool may_stop([[maybe_unused]] const options& given) noexcept {
#ifdef __cpp_lib_jthread
    return given.stop.stop_possible();
#else
    return false;
#endif
}

/// True if a first attempt needs no decision: the options are plainly valid, and nothing in them
/// could refuse or watch it.
AGAIN_INLINE bool is_plain(const options& given) noexcept {
    return !is_watched(given) && given.max_attempts >= 1 && given.attempt_timeout.count() > 0 &&
           given.max_hint.count() >= 0 && !stop_requested(given);
}

} // namespace detail
} // namespace again::inline AGAIN_ABI
