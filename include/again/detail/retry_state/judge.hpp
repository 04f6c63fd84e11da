// Runs and classifies one attempt, for every driver.
#pragma once

#include <again/detail/classifiers/rule.hpp>
#include <again/detail/outcome/result.hpp>
#include <again/detail/retry_state/progress.hpp>

#include <array>
#include <exception>
#include <type_traits>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// A classifier's counts for one call.
template <class Classifier>
using counts_for = std::array<int, std::remove_cvref_t<rule_ref<Classifier>>::counters>;

template <class Classifier>
inline constexpr bool can_claim = std::remove_cvref_t<rule_ref<Classifier>>::catches;

template <class T, class Classifier>
AGAIN_INLINE verdict judge_value([[maybe_unused]] const returned<T>& value,
                                 const Classifier& classifier, counts_for<Classifier>& counts) {
    static_assert(
        !requires(std::remove_cvref_t<T> pending) { pending.valid(), pending.wait(); },
        "again: the operation returns a future, whose failure would go unseen, so return its .get() instead");
    const rule_ref<Classifier> rule{classifier};
    const errno_keeper keeper;
    if constexpr (std::is_void_v<T>) {
        return rule.judge(no_value{}, counts.data());
    } else {
        return final_verdict(rule, std::as_const(value.get()), counts.data());
    }
}

/// Stores what `produce` returns or throws, in place of any earlier result, and classifies that. An
/// exception that the classifier does not claim passes through. `errno` stays as `produce` left it.
template <class T, class Thrown, class Produce, class Classifier>
AGAIN_INLINE verdict judge(std::optional<returned<T>>& value, [[maybe_unused]] Thrown& exception,
                           const Produce& produce, const Classifier& classifier,
                           counts_for<Classifier>& counts) {
    if constexpr (can_claim<Classifier>) {
        exception = nullptr;
        const rule_ref<Classifier> rule{classifier};
        claim caught{exception};
        rule.intercept([&] { value.emplace(std::in_place, produce); }, caught, counts.data());
        if (!value) {
            return caught.said;
        }
    } else {
        value.emplace(std::in_place, produce);
    }
    return judge_value(*value, classifier, counts);
}

/// For an exception that is handed over as a pointer. One that the classifier does not claim is
/// rethrown.
template <class Classifier>
verdict judge_exception(const std::exception_ptr& thrown, const Classifier& classifier,
                        counts_for<Classifier>& counts) {
    std::exception_ptr same;
    claim caught{same};
    const rule_ref<Classifier> rule{classifier};
    rule.intercept([&] { std::rethrow_exception(thrown); }, caught, counts.data());
    return caught.said;
}

/// Refers to a policy without copying it, or says why it is not one.
template <class Backoff>
backoff_ref borrow(const Backoff& backoff) noexcept {
    if constexpr (backoff_policy<Backoff>) {
        return backoff_ref{backoff};
    } else {
        static_assert(
            never<Backoff>,
            "again: the backoff must be a policy such as again::fixed{100ms}, or a non-mutable callable from const again::backoff_context& to a std::chrono duration");
        std::abort();
    }
}

}}} // namespace again::AGAIN_ABI::detail
