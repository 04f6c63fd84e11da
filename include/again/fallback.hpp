// Tries alternatives in order (another model, a replica, a cached value) under one time limit.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/fallback/chain.hpp>
#include <again/detail/retry_state/retrier_parts.hpp>
#include <again/retry.hpp>

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

namespace again { inline namespace AGAIN_ABI {

/// One alternative: the arguments of a `try_retry`, kept for later. Copies share the operation.
template <class T>
class stage {
public:
    template <class Operation, backoff_policy Backoff, class Classifier>
    stage(Operation operation, Backoff backoff, Classifier classifier, options settings = {})
        : settings_{std::move(settings)},
          operation_{std::make_shared<Operation>(std::move(operation))},
          run_{[kept = static_cast<Operation*>(operation_.get()), backoff = std::move(backoff),
                classifier = std::move(classifier)](const options& narrowed) {
              return try_retry(*kept, backoff, classifier, narrowed);
          }} {}

    template <class Operation, detail::retrier_like Retrier>
    stage(Operation operation, const Retrier& retrier)
        : stage{std::move(operation), detail::retrier_parts<Retrier>{retrier}} {}

    /// One attempt, whose value is the answer, such as a cached one.
    template <class Operation>
        requires(!std::same_as<Operation, stage>)
    explicit stage(Operation operation)
        : stage{std::move(operation), fixed{nanoseconds{}}, detail::accept_all{}} {}

private:
    friend detail::chain<T>;

    template <class Operation, class Retrier>
    stage(Operation operation, const detail::retrier_parts<Retrier>& parts)
        : stage{std::move(operation), parts, parts.classifier(), parts.settings()} {}

    options settings_;
    std::shared_ptr<void> operation_;
    std::function<outcome<T>(const options&)> run_;
};

template <class Operation, class... Rest>
stage(Operation, Rest...) -> stage<detail::result_of<Operation>>;
template <class Operation, class Backoff, class Classifier>
stage(Operation, Backoff, Classifier, options) -> stage<detail::result_of<Operation>>;
template <class T>
stage(stage<T>) -> stage<T>;

/// What applies to all the stages together, beside each one's own options.
struct fallback_options {
    duration time_limit = nanoseconds::max();
#ifdef __cpp_lib_jthread
    std::stop_token stop{};
#endif
    clock_source* clock = nullptr; ///< by default the first stage's; also for stages that have none
};

/// `attempts()` and `waited()` are totals, `reason()` is that of the last stage tried, and `last()`
/// is the result of the last attempt made. It keeps that attempt's operation alive, since the
/// result may refer to what that owns.
template <class T>
class [[nodiscard]] fallback_outcome : detail::keeps_operation, public outcome<T> {
public:
    /// The index of the stage that `last()` comes from.
    [[nodiscard]] std::size_t stage() const noexcept { return stage_; }

    using outcome<T>::last, outcome<T>::value;
    T last() && { return std::move(*this).owning().last(); }
    T value() && { return std::move(*this).owning().value(); }

private:
    friend detail::chain<T>;

    fallback_outcome(const detail::summary& total, outcome<T>&& last, std::size_t index,
                     std::shared_ptr<void> source)
        : keeps_operation{std::move(source)}, outcome<T>{total, std::move(last)}, stage_{index} {}

    outcome<T>&& owning() && {
        static_assert(
            !detail::is_view<T>,
            "again: this result may refer to its stage, which the outcome keeps alive, so name the outcome and call value() or last() on the name");
        return std::move(*this);
    }

    std::size_t stage_;
};

/// Runs the stages in order. It moves on when one gives up on a transient failure or is refused by
/// a guard, and stops at a success, a permanent failure or a cancellation.
template <class T>
fallback_outcome<T> fallback(std::initializer_list<stage<T>> stages,
                             const fallback_options& shared = {}) {
    return detail::chain<T>::run(stages, shared);
}

template <class T>
fallback_outcome<T> fallback(const std::vector<stage<T>>& stages,
                             const fallback_options& shared = {}) {
    return detail::chain<T>::run(stages, shared);
}

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
