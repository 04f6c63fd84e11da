// How drivers talk to classifiers, and how classifiers combine.
//
// Every classifier is, or is wrapped in, a rule with these members:
//
//   counters                       how many per-call counts it needs; the driver keeps them, so
//                                  that the rule itself is immutable
//   vouches()                      whether its success means "this value is good", and not merely
//                                  "not mine"
//   judge(value, counts)           the verdict on a value
//   intercept(body, claim, counts) runs `body` inside a handler for each exception type that it
//                                  names, so nothing is rethrown just to learn its type
#pragma once

#include <again/verdict.hpp>

#include <cerrno>
#include <concepts>
#include <cstddef>
#include <exception>
#include <functional>
#include <system_error>
#include <type_traits>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// What classifiers see of an operation that returns `void`.
struct no_value {};

/// Puts `errno` back when destroyed, since classifiers, waits and observers may change it.
struct errno_keeper : pinned {
    ~errno_keeper() { errno = value; }
    int value = errno;
};

/// Filled in by the rule that recognizes the operation's exception.
struct claim {
    explicit claim(std::exception_ptr& kept) noexcept : exception{kept} {}

    std::exception_ptr& exception;
    union { // Built only for a claim, so that a success does not pay to clear it.
        verdict said;
    };
    bool judging = false; ///< a user's function runs, so an exception is not the operation's
};

template <class T>
concept error_code_like = requires(const T& code) {
    code.category();
    static_cast<bool>(code);
};

template <class T>
concept optional_like = requires(const T& result) {
    { result.has_value() } -> std::same_as<bool>;
};

template <class T>
concept expected_like = optional_like<T> && requires(const T& result) { result.error(); };

template <class T>
concept status_like = requires(const T& status) {
    { status.ok() } -> std::same_as<bool>;
};

template <class T>
constexpr bool says_it_failed([[maybe_unused]] const T& value) {
    if constexpr (error_code_like<T>) {
        return static_cast<bool>(value);
    } else if constexpr (std::is_error_condition_enum_v<T> || std::is_error_code_enum_v<T>) {
        return value != T{};
    } else if constexpr (expected_like<T>) {
        return !value.has_value();
    } else if constexpr (status_like<T>) {
        return !value.ok();
    } else {
        return false;
    }
}

/// A whole classifier's verdict on a value. A failure that nobody claimed is permanent.
template <class Rule, class T>
AGAIN_INLINE constexpr verdict final_verdict(const Rule& rule, const T& value, int* counts) {
    const verdict said = rule.judge(value, counts);
    if (!rule.vouches() && said.is_success() && says_it_failed(value)) {
        return verdict::fail();
    }
    return said;
}

/// A rule's defaults: every value is a success, and no exception is caught.
template <class Rule>
struct rule_base {
    using is_again_rule = void;
    static constexpr std::size_t counters = 0;
    static constexpr bool catches = false;
    static constexpr bool vouches() noexcept { return false; }

    template <class T>
    constexpr verdict judge(const T& /*value*/, int* /*counts*/) const {
        return verdict::success();
    }

    template <class Body>
    void intercept(const Body& body, claim& /*caught*/, int* /*counts*/) const {
        body();
    }

    /// A rule about values alone is also a plain function of the value.
    template <class T>
    constexpr verdict operator()(const T& value) const {
        static_assert(
            !Rule::catches && Rule::counters == 0,
            "again: on<E>() and at_most() stop working inside a std::function or a lambda, so keep them in an auto variable or an again::any_classifier<T>, and combine them with |");
        return final_verdict(static_cast<const Rule&>(*this), value, nullptr);
    }

private:
    friend Rule;
    rule_base() = default;
};

template <class T>
concept rule = requires { typename T::is_again_rule; };

/// Calls a user's function on the operation's value, or says why that can never work.
template <class Function, class T>
constexpr auto call_on_value(const Function& function, const T& value) {
    if constexpr (std::same_as<T, no_value>) {
        static_assert(
            never<T>,
            "again: the operation returns void, so classify its exceptions with again::on<E>()");
        return verdict::success();
    } else if constexpr (!std::invocable<const Function&, const T&>) {
        static_assert(
            never<T>,
            "again: this classifier can never match: it must be a non-mutable callable taking the operation's result as const T&, and exceptions need again::on<E>() or again::on<E>(f)");
        return verdict::success();
    } else {
        return std::invoke(function, value);
    }
}

/// Any callable from the value to a verdict.
template <class Function>
struct function_rule : rule_base<function_rule<Function>> {
    static constexpr bool vouches() noexcept { return true; }

    constexpr explicit function_rule(Function given) : function{static_cast<Function&&>(given)} {}

    template <class T>
    constexpr verdict judge(const T& value, int* /*counts*/) const {
        if constexpr (std::same_as<decltype(call_on_value(function, value)), verdict>) {
            return call_on_value(function, value);
        } else {
            static_assert(
                never<T>,
                "again: a classifier returns a verdict, so wrap a predicate in again::retry_if(p) or again::until(p)");
            return verdict::success();
        }
    }

    Function function;
};

/// The rule that owns a copy of a classifier.
template <class Classifier>
using rule_for = std::conditional_t<rule<Classifier>, Classifier, function_rule<Classifier>>;

/// The rule that refers to a classifier.
template <class Classifier>
using rule_ref =
    std::conditional_t<rule<Classifier>, const Classifier&, function_rule<const Classifier&>>;

template <rule Left, rule Right>
struct either_rule : rule_base<either_rule<Left, Right>> {
    static constexpr std::size_t counters = Left::counters + Right::counters;
    static constexpr bool catches = Left::catches || Right::catches;
    constexpr bool vouches() const noexcept { return left.vouches() || right.vouches(); }

    constexpr either_rule(Left first, Right second)
        : left{std::move(first)}, right{std::move(second)} {}

    template <class T>
    constexpr verdict judge(const T& value, int* counts) const {
        const verdict first = left.judge(value, counts);
        return first.is_success()
                   ? amend::merged(right.judge(value, counts + Left::counters), first)
                   : first;
    }

    template <class Body>
    AGAIN_INLINE void intercept(const Body& body, claim& caught, int* counts) const {
        right.intercept([&] { left.intercept(body, caught, counts); }, caught,
                        counts + Left::counters);
    }

    Left left;
    Right right;
};

/// `a | b`: the leftmost that does not say success decides. Found through its operands, one of
/// which must be a library classifier.
template <class Left, class Right>
    requires rule<Left> || rule<Right>
[[nodiscard]] constexpr auto operator|(Left left, Right right) {
    return either_rule{rule_for<Left>{std::move(left)}, rule_for<Right>{std::move(right)}};
}

}}} // namespace again::AGAIN_ABI::detail
