// What a call's options mean for it.
#pragma once

#include <again/options.hpp>

namespace again { inline namespace AGAIN_ABI { namespace detail {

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
    const bool limited = given.time_limit != nanoseconds::max();
    const time_point end = limited ? add(start, given.time_limit) : time_point::max();
    const time_point deadline = on_clock::of(given.deadline, given.clock);
    return end < deadline ? end : deadline;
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

inline admission foresee(const options& given, time_point when, time_point now) {
    admission answer = admission::go();
    for (guard* const each : given.guards) {
        answer = answer.what == admission::action::stop ? answer : each->foresee(when, now);
    }
    return answer;
}

#ifdef __cpp_lib_jthread
AGAIN_INLINE bool stop_requested(const options& given) noexcept {
    return given.stop != std::stop_token{} && given.stop.stop_requested(); // No call if none.
}
inline bool may_stop(const options& given) noexcept { return given.stop.stop_possible(); }
#else
inline bool stop_requested(const options& /*given*/) noexcept { return false; }
inline bool may_stop(const options& /*given*/) noexcept { return false; }
#endif

/// True if a running attempt has been told to stop.
inline bool attempt_stopped(const options& given) noexcept {
    return !given.graceful_stop && stop_requested(given);
}

/// True if a first attempt needs no decision: the options are plainly valid, and nothing in them
/// could refuse or watch it.
AGAIN_INLINE bool is_plain(const options& given) noexcept {
    return !is_watched(given) && given.max_attempts >= 1 && given.attempt_timeout.count() > 0 &&
           given.max_hint.count() >= 0 && !stop_requested(given);
}

/// `left` is what remains of the call's time.
inline attempt describe(const options& settings, int number, verdict previous,
                        nanoseconds left) noexcept {
    attempt result{.number = number, .previous = previous};
#ifdef __cpp_lib_jthread
    result.stop = settings.graceful_stop ? std::stop_token{} : settings.stop;
#endif
    const nanoseconds limit = shorter(settings.attempt_timeout, left);
    result.remaining = limit != nanoseconds::max() ? std::optional{limit} : std::nullopt;
    return result;
}

}}} // namespace again::AGAIN_ABI::detail
