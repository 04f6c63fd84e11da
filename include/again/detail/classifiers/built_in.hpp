// The rules behind the built-in classifiers.
#pragma once

#include <again/detail/classifiers/rule.hpp>

#include <concepts>
#include <functional>
#include <new>
#include <optional>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Asks a user's function about an error. It gives a verdict, or a bool: retry or permanent.
template <class Function, class Error>
constexpr verdict judge_error(const Function& function, const Error& error) {
    if constexpr (!std::invocable<const Function&, const Error&>) {
        static_assert(
            never<Error>,
            "again: the function given to on<E>(f) or on_error(f) can never match: it must take the error as const E&, which for a result with ok() is its status");
        return verdict::fail();
    } else {
        using answer = std::remove_cvref_t<std::invoke_result_t<const Function&, const Error&>>;
        if constexpr (std::same_as<answer, bool>) {
            return std::invoke(function, error) ? verdict::retry() : verdict::fail();
        } else {
            static_assert(
                std::same_as<answer, verdict>,
                "again: the function given to on<E>(f) or on_error(f) must return a verdict or a bool");
            return std::invoke(function, error);
        }
    }
}

struct always_retry {
    template <class Error>
    constexpr verdict operator()(const Error& /*error*/) const noexcept {
        return verdict::retry();
    }
};

template <class Exception, class Function>
struct exception_rule : rule_base<exception_rule<Exception, Function>> {
    static constexpr bool catches = true;

    constexpr explicit exception_rule(Function given) : function{std::move(given)} {}

#ifdef __cpp_exceptions
    template <class Body>
    AGAIN_INLINE void intercept(const Body& body, claim& caught, int* /*counts*/) const {
        try {
            body();
        } catch (const Exception& error) {
            if (caught.judging) {
                throw;
            }
            caught.judging = true;
            new (&caught.said) verdict{keep_if_mine(error, caught.exception)};
            caught.judging = false;
            if (caught.said.is_success()) {
                throw;
            }
        }
    }

    AGAIN_NOINLINE verdict keep_if_mine(const Exception& error, std::exception_ptr& kept) const {
        const errno_keeper keeper;
        const verdict said = judge_error(function, error);
        kept = said.is_success() ? nullptr : std::current_exception();
        return said;
    }
#endif

    Function function;
};

template <class Predicate, bool RetryWhen>
struct polling_rule : rule_base<polling_rule<Predicate, RetryWhen>> {
    static constexpr bool vouches() noexcept { return !RetryWhen; }

    constexpr explicit polling_rule(Predicate given) : predicate{std::move(given)} {}

    template <class T>
    constexpr verdict judge(const T& value, int* /*counts*/) const {
        if constexpr (std::constructible_from<bool, decltype(call_on_value(predicate, value))>) {
            return static_cast<bool>(call_on_value(predicate, value)) == RetryWhen
                       ? verdict::retry()
                       : verdict::success();
        } else {
            static_assert(
                never<T>,
                "again: retry_if(p) and until(p) take a predicate, so pass a function that returns a verdict without them");
            return verdict::success();
        }
    }

    Predicate predicate;
};

template <class Function>
struct error_rule : rule_base<error_rule<Function>> {
    static constexpr bool vouches() noexcept { return true; }

    constexpr explicit error_rule(Function given) : function{std::move(given)} {}

    template <class T>
    constexpr verdict judge(const T& value, int* /*counts*/) const {
        if constexpr (error_code_like<T>) {
            return value ? judge_error(function, value) : verdict::success();
        } else if constexpr (std::same_as<T, std::errc>) {
            return value != T{} ? judge_error(function, make_error_code(value))
                                : verdict::success();
        } else if constexpr (expected_like<T>) {
            if (value.has_value()) {
                return verdict::success();
            }
            const verdict said = judge_error(function, value.error());
            if constexpr (error_code_like<decltype(value.error())>) {
                // To say success of an empty code, as from errno 0, is not to forgive an error.
                return said.is_success() && !value.error() ? verdict::fail() : said;
            }
            return said;
        } else if constexpr (requires {
                                 requires status_like<T> && status_like<decltype(value.status())>;
                             }) {
            return value.ok() ? verdict::success() : judge_error(function, value.status());
        } else if constexpr (status_like<T>) {
            return value.ok() ? verdict::success() : judge_error(function, value);
        } else if constexpr (optional_like<T>) {
            return value.has_value() ? verdict::success() : judge_error(function, std::nullopt);
        } else {
            static_assert(
                never<T>,
                "again: on_error() needs an error_code, optional, expected or status with ok(), so for any other result say what failure is with again::retry_if(p) or a function returning a verdict");
            return verdict::success();
        }
    }

    Function function;
};

template <rule Inner>
struct limited_rule : rule_base<limited_rule<Inner>> {
    static constexpr std::size_t counters = 1 + Inner::counters;
    static constexpr bool catches = Inner::catches;
    constexpr bool vouches() const noexcept { return inner.vouches(); }

    constexpr limited_rule(int retries, Inner given) : limit{retries}, inner{std::move(given)} {
        require(retries >= 0, "again: the count given to at_most must not be negative");
    }

    template <class T>
    constexpr verdict judge(const T& value, int* counts) const {
        return count(inner.judge(value, counts + 1), *counts);
    }

    template <class Body>
    void intercept(const Body& body, claim& caught, int* counts) const {
        bool threw = true;
        inner.intercept([&] { body(), threw = false; }, caught, counts + 1);
        if (threw) {
            caught.said = count(caught.said, *counts);
        }
    }

    [[nodiscard]] constexpr verdict count(verdict said, int& used) const noexcept {
        if (said.is_retry() && used == limit) {
            return amend::as_last(said);
        }
        used += said.is_retry() ? 1 : 0;
        return said;
    }

    int limit;
    Inner inner;
};

template <rule Inner>
struct cause_rule : Inner {
    constexpr explicit cause_rule(Inner given) : Inner{std::move(given)} {}

#ifdef __cpp_exceptions
    struct rethrower {
        void operator()() const { std::rethrow_exception(cause); }
        std::exception_ptr cause;
    };

    /// The call keeps, or lets through, the outermost exception.
    template <class Body>
    // NOLINTNEXTLINE(misc-no-recursion): as deep as the exceptions are nested
    void intercept(const Body& body, claim& caught, int* counts) const {
        try {
            Inner::intercept(body, caught, counts);
        } catch (const std::nested_exception& outer) {
            if (caught.judging || !outer.nested_ptr()) {
                throw;
            }
            const std::exception_ptr whole = std::current_exception();
            try {
                intercept(rethrower{outer.nested_ptr()}, caught, counts);
            } catch (...) {
                std::rethrow_exception(caught.judging ? std::current_exception() : whole);
            }
            caught.exception = whole;
        }
    }
#endif
};

}}} // namespace again::AGAIN_ABI::detail
