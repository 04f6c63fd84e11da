// The built-in classifiers.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/classifiers/built_in.hpp>
#include <again/detail/classifiers/transient.hpp>

#include <utility>

namespace again { inline namespace AGAIN_ABI {

/// Classifies these exceptions and their subclasses. `function(const E&)` gives a verdict, or a
/// bool (true: retry, false: permanent). Without it, all of them are retried.
template <class... Exceptions, class Function = detail::always_retry>
[[nodiscard]] constexpr auto on(Function function = {}) {
    if constexpr (sizeof...(Exceptions) == 0) {
        static_assert(detail::never<Function>,
                      "again: name the exceptions to retry, as in again::on<std::system_error>()");
        return detail::exception_rule<std::exception, Function>{function};
    } else {
        return (... | detail::exception_rule<Exceptions, Function>{function});
    }
}

/// For polling: retries while `predicate(value)` holds. Every other value is a success, unless it
/// says itself that it failed.
template <class Predicate>
[[nodiscard]] constexpr auto retry_if(Predicate predicate) {
    return detail::polling_rule<Predicate, true>{std::move(predicate)};
}

/// For polling: retries until `predicate(value)` holds.
template <class Predicate>
[[nodiscard]] constexpr auto until(Predicate predicate) {
    return detail::polling_rule<Predicate, false>{std::move(predicate)};
}

/// For `error_code`, `optional`, `expected` and anything with `ok()`. `function(error)` gives a
/// verdict or a bool. Without it, every error is retried.
template <class Function = detail::always_retry>
[[nodiscard]] constexpr auto on_error(Function function = {}) {
    return detail::error_rule<Function>{std::move(function)};
}

/// Lets `classifier` cause `retries` retries in a call. Its next gives `attempts_exhausted`.
template <class Classifier>
[[nodiscard]] constexpr auto at_most(int retries, Classifier classifier) {
    using inner = detail::rule_for<Classifier>;
    return detail::limited_rule<inner>{retries, inner{std::move(classifier)}};
}

/// Where `classifier` does not claim an exception, shows it each nested cause in turn.
template <class Classifier>
[[nodiscard]] constexpr auto by_cause(Classifier classifier) {
    using inner = detail::rule_for<Classifier>;
    return detail::cause_rule<inner>{inner{std::move(classifier)}};
}

/// For `on_error(transient)` and `on<std::system_error>(transient)`: retries network failures,
/// EINTR and EAGAIN, and calls every other error permanent.
inline constexpr detail::transient_errors transient{};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
