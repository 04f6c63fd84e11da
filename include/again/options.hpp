// The limits and hooks of a call, and what its operation and observer are told.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/guard.hpp>

#include <concepts>
#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <optional>
#include <type_traits>

#ifdef __cpp_lib_jthread
#include <stop_token>
#endif

namespace again { inline namespace AGAIN_ABI {

/// Points to an attempt's value or exception, whatever its type. Owns nothing.
class result_view {
public:
    result_view() = default;

    template <class T>
    static result_view of_value(const T* value) noexcept {
        return {static_cast<const void*>(value), &type_tag<std::remove_cv_t<T>>};
    }
    static result_view of_exception(const std::exception_ptr* exception) noexcept {
        return {exception, nullptr};
    }

    /// Null unless the attempt returned a `T`.
    template <class T>
    [[nodiscard]] const T* value() const noexcept {
        return type_ == &type_tag<std::remove_cv_t<T>> ? static_cast<const T*>(object_) : nullptr;
    }

    /// Null unless the attempt threw.
    [[nodiscard]] std::exception_ptr exception() const noexcept {
        const bool threw = object_ != nullptr && type_ == nullptr;
        return threw ? *static_cast<const std::exception_ptr*>(object_) : nullptr;
    }

private:
    // Its address names a type without RTTI. Not const, so that no linker folds two together.
    template <class T>
    static inline char type_tag = 0;

    result_view(const void* object, const char* type) noexcept : object_{object}, type_{type} {}

    const void* object_ = nullptr;
    const char* type_ = nullptr;
};

/// One per retry, before its wait, and one when the call ends. `value<T>()` and `exception()` give
/// the latest attempt's result, and are valid only while the observer runs.
struct event : result_view {
    int attempt = 0;                                    ///< attempts made so far
    nanoseconds delay{};                                ///< the wait that follows; zero at the end
    nanoseconds elapsed{};                              ///< since the call began
    again::verdict verdict = again::verdict::success(); ///< of the latest attempt, if there was one
    std::optional<nanoseconds> hint{};   ///< from the server, or from a guard that refused
    std::optional<stop_reason> reason{}; ///< set at the end only
    /// How long the attempt ran, if one has ended since the event before.
    std::optional<nanoseconds> took{};
    nanoseconds queued{};  ///< in guards' queues, since the event before
    int copy = 0;          ///< of that attempt's race, whose verdict this is; 0 is not a hedge
    int hedges = 0;        ///< started so far
    int failed_hedges = 0; ///< so far; one that was cancelled has not failed
};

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
    int max_attempts = 5;                          ///< counts the first; applies beside a limit too
    duration time_limit = nanoseconds::max();      ///< cannot interrupt a blocking attempt
    instant deadline = time_point::max();          ///< the earlier of the two applies
    duration attempt_timeout = nanoseconds::max(); ///< enforced by the curl and Asio adapters
    duration max_hint = std::chrono::minutes{2};   ///< a longer hint ends the call at once
#ifdef __cpp_lib_jthread
    std::stop_token stop{}; ///< ends the call, waking it if it waits
#endif
    guard_list guards{};                          ///< those not shared must outlive the call
    weight cost = 1;                              ///< to a rate limit, such as its tokens
    std::function<void(const event&)> observer{}; ///< called once per retry and once at the end
    clock_source* clock = nullptr;                ///< null for `steady_clock`
    std::optional<std::uint64_t> seed{};          ///< workers that share one retry in step
    bool graceful_stop = false; ///< a stop ends waits, but leaves a running attempt to finish
};

/// What one call adds to a `retrier`'s options. Its limits, stop and guards apply beside those.
struct call_options {
    duration time_limit = nanoseconds::max();
    instant deadline = time_point::max();
#ifdef __cpp_lib_jthread
    std::stop_token stop{};
#endif
    guard_list guards{};
    std::optional<weight> cost{}; ///< replaces the retrier's
};

struct attempt {
    int number = 1;                        ///< from 1
    verdict previous = verdict::success(); ///< on the attempt before, if there was one
#ifdef __cpp_lib_jthread
    std::stop_token stop{};
#endif
    std::optional<nanoseconds> remaining{}; ///< the time that it may take, if limited; never zero
};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
