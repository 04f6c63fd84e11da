// retry() and try_retry(): the blocking driver.
//
//     auto page = again::retry(fetch, again::full_jitter{100ms, 20s}, again::on<timeout_error>());
#pragma once

#include <again/detail/prologue.hpp>

#include <again/backoff.hpp>
#include <again/classifiers.hpp>
#include <again/detail/retry/call_site.hpp>
#include <again/retry_state.hpp>

namespace again { inline namespace AGAIN_ABI {

/// Calls `operation` until `classifier` is satisfied or a limit is reached, waiting as `backoff`
/// says. Returns what it last returned, even a failure, or rethrows what it last threw. Throws
/// `not_attempted` if it never ran.
template <class Operation, class Backoff, class Classifier>
[[nodiscard]] AGAIN_INLINE detail::result_of<Operation>
retry(Operation&& operation, const Backoff& backoff, const Classifier& classifier,
      const options& settings) {
    return detail::run<detail::result_of<Operation>>(operation, backoff, classifier, &settings);
}

/// With the default options: five attempts.
template <class Operation, class Backoff, class Classifier>
[[nodiscard]] AGAIN_INLINE detail::result_of<Operation>
retry(Operation&& operation, const Backoff& backoff, const Classifier& classifier) {
    return detail::run<detail::result_of<Operation>>(operation, backoff, classifier, nullptr);
}

/// The same loop as `retry`, plus why it ended. An unclaimed exception still passes through.
template <class Operation, class Backoff, class Classifier>
AGAIN_INLINE detail::outcome_of<Operation> try_retry(Operation&& operation, const Backoff& backoff,
                                                     const Classifier& classifier,
                                                     const options& settings) {
    return detail::run<detail::outcome_of<Operation>>(operation, backoff, classifier, &settings);
}

template <class Operation, class Backoff, class Classifier>
AGAIN_INLINE detail::outcome_of<Operation> try_retry(Operation&& operation, const Backoff& backoff,
                                                     const Classifier& classifier) {
    return detail::run<detail::outcome_of<Operation>>(operation, backoff, classifier, nullptr);
}

// There is no default classifier: retrying every failure repeats those that are not safe to repeat.

template <class Operation, class Backoff>
auto retry(Operation&& /*operation*/, const Backoff& /*backoff*/,
           const options& /*settings*/ = {}) {
    static_assert(
        detail::never<Operation>,
        "again: say which failures to retry in a third argument, such as again::on<E>(), again::on_error() or again::retry_if(p); with a retrier, write retrier.retry(operation)");
}

template <class Operation, class Backoff>
auto try_retry(Operation&& operation, const Backoff& backoff, const options& settings = {}) {
    return retry(operation, backoff, settings);
}

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
