// How a call ended, with its last result.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/outcome/result.hpp>

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace again { inline namespace AGAIN_ABI {

/// Thrown by `outcome::value()` unless the call succeeded. It nests the last attempt's exception.
class gave_up : public std::runtime_error {
public:
    gave_up(stop_reason reason, int attempts, std::optional<nanoseconds> hint = {})
        : std::runtime_error{(attempts == 0 ? "again: no attempt was made: "
                                            : "again: gave up after attempt " +
                                                  std::to_string(attempts) + ": ") +
                             std::string{to_string(reason)}},
          reason_{reason}, attempts_{attempts}, hint_{hint} {}

    [[nodiscard]] stop_reason reason() const noexcept { return reason_; }
    [[nodiscard]] int attempts() const noexcept { return attempts_; }
    /// How soon it is worth coming back, if the server or a guard said.
    [[nodiscard]] std::optional<nanoseconds> hint() const noexcept { return hint_; }

private:
    stop_reason reason_;
    int attempts_;
    std::optional<nanoseconds> hint_;
};

/// Thrown in place of a result when the call ended before its first attempt.
class not_attempted : public gave_up {
public:
    explicit not_attempted(stop_reason reason, std::optional<nanoseconds> hint = {})
        : gave_up{reason, 0, hint} {}
};

namespace detail {

template <class T>
struct chain;

/// The part of an outcome that does not depend on the result's type.
struct summary {
    stop_reason reason = stop_reason::succeeded;
    bool made_last_attempt = false; ///< the last that `max_attempts` allows
    int attempts = 1;
    nanoseconds waited{};
    std::optional<nanoseconds> hint{};
};

/// A result that refers to something that it does not own.
template <class T>
inline constexpr bool is_view =
    std::is_reference_v<T> || std::is_pointer_v<T> || std::ranges::enable_borrowed_range<T>;

/// The last attempt's value. Rethrows its exception instead, or says that there was no attempt.
template <class Result>
AGAIN_INLINE auto& checked(Result& last, const summary& ending) {
    if (last.exception) {
        std::rethrow_exception(last.exception);
    }
    if (!last.value) {
        raise<not_attempted>(ending.reason, ending.hint);
    }
    return *last.value;
}

[[noreturn]] AGAIN_NOINLINE inline void give_up(const summary& ending,
                                                [[maybe_unused]] const std::exception_ptr& cause) {
    if (ending.attempts == 0) {
        raise<not_attempted>(ending.reason, ending.hint);
    }
#ifdef __cpp_exceptions
    try {
        if (cause) {
            std::rethrow_exception(cause);
        }
    } catch (...) {
        std::throw_with_nested(gave_up{ending.reason, ending.attempts, ending.hint});
    }
#endif
    raise<gave_up>(ending.reason, ending.attempts, ending.hint);
}

} // namespace detail

template <class T>
class [[nodiscard]] outcome {
public:
    /// Cancelled before any attempt. An Asio handler gets this beside an exception.
    outcome() : summary_{.reason = stop_reason::cancelled, .attempts = 0} {}
    outcome(const detail::summary& ending, detail::result<T>&& last)
        : summary_{ending}, last_{std::move(last)} {}
    outcome(const detail::summary& ending, detail::returned<T>&& value)
        : summary_{ending}, last_{std::move(value)} {}

    /// A fallback's outcome keeps alive what a view may refer to, so it must be kept whole.
    template <std::derived_from<outcome> Derived>
        requires(detail::is_view<T> && !std::same_as<Derived, outcome>)
    outcome(Derived&& use_auto_instead) = delete; // NOLINT(bugprone-forwarding-reference-overload)

    [[nodiscard]] bool ok() const noexcept { return summary_.reason == stop_reason::succeeded; }
    [[nodiscard]] stop_reason reason() const noexcept { return summary_.reason; }
    [[nodiscard]] int attempts() const noexcept { return summary_.attempts; }
    /// The time spent in backoff and in guards' queues.
    [[nodiscard]] nanoseconds waited() const noexcept { return summary_.waited; }
    /// The last attempt's hint from the server, or that of the guard that refused.
    [[nodiscard]] std::optional<nanoseconds> hint() const noexcept { return summary_.hint; }

    /// What `last()` would throw, or null.
    [[nodiscard]] std::exception_ptr exception() const {
        return last_.value || last_.exception
                   ? last_.exception
                   : std::make_exception_ptr(not_attempted{reason(), hint()});
    }

    /// The value of a success. Otherwise throws `gave_up`.
    decltype(auto) value() & { return require_success(), last(); }
    decltype(auto) value() const& {
        return require_success(), last();
    } // NOLINT(modernize-use-nodiscard)
    T value() && { return require_success(), std::move(*this).last(); }

    /// The last attempt's value, whether or not the call succeeded. Rethrows if that attempt threw,
    /// and throws `not_attempted` if there was none.
    decltype(auto) last() & { return detail::checked(last_, summary_).get(); }
    decltype(auto) last() const& { // NOLINT(modernize-use-nodiscard): also called to rethrow
        return detail::checked(last_, summary_).get();
    }
    T last() && { return detail::checked(last_, summary_).take(); }

protected:
    friend detail::chain<T>;

    outcome(const detail::summary& ending, outcome&& other)
        : summary_{ending}, last_{std::move(other.last_)} {}

private:
    void require_success() const {
        if (!ok()) {
            detail::give_up(summary_, last_.exception);
        }
    }

    detail::summary summary_;
    detail::result<T> last_;
};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
