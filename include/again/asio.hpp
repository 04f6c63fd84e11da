// async_retry() and async_try_retry(): the Asio driver.
//
//     auto page = co_await again::async_retry(
//         executor, fetch, again::full_jitter{100ms, 20s}, again::on<timeout_error>(),
//         {.attempt_timeout = 2s}, asio::use_awaitable);
#pragma once

#include <again/detail/prologue.hpp>

#include <again/backoff.hpp>
#include <again/classifiers.hpp>
#include <again/detail/asio/initiate.hpp>
#include <again/retry_state.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace again { inline namespace AGAIN_ABI { inline namespace AGAIN_ASIO {

/// An operation that is safe to run twice at once. If an attempt has not finished after `delay`,
/// another copy starts, up to `copies` in all. The first success wins; the rest are cancelled.
template <class Operation>
struct hedged {
    hedged(Operation repeatable, duration after, int most = 2)
        : operation{std::move(repeatable)}, delay{after}, copies{most} {
        detail::require(delay.count() >= 0, "again: the hedge's delay must not be negative or NaN");
        detail::require(copies >= 1, "again: the hedge's copies must be at least 1");
    }

    Operation operation;
    nanoseconds delay;
    int copies;
};

/// Like `retry`. Completes with `void(std::exception_ptr, T)`, or `void(std::exception_ptr)`. Every
/// argument is copied or moved into the call. A wrong setting throws from here.
template <class Executor, class Operation, class Backoff, class Classifier, class Token,
          std::convertible_to<options> Options = detail::options_for<Token>>
auto async_retry(const Executor& executor, Operation&& operation, Backoff&& backoff,
                 Classifier&& classifier, Options&& settings, Token&& token) {
    using result = detail::async_result_of<std::decay_t<Operation>>;
    return detail::initiate<result>(executor, std::forward<Operation>(operation),
                                    std::forward<Backoff>(backoff),
                                    std::forward<Classifier>(classifier),
                                    std::forward<Options>(settings), std::forward<Token>(token));
}

/// Like `try_retry`. Completes with `void(std::exception_ptr, outcome<T>)`, where the exception is
/// one that the classifier did not claim.
template <class Executor, class Operation, class Backoff, class Classifier, class Token,
          std::convertible_to<options> Options = detail::options_for<Token>>
auto async_try_retry(const Executor& executor, Operation&& operation, Backoff&& backoff,
                     Classifier&& classifier, Options&& settings, Token&& token) {
    using result = outcome<detail::async_result_of<std::decay_t<Operation>>>;
    return detail::initiate<result>(executor, std::forward<Operation>(operation),
                                    std::forward<Backoff>(backoff),
                                    std::forward<Classifier>(classifier),
                                    std::forward<Options>(settings), std::forward<Token>(token));
}

/// The same two, with a `retrier` in place of the backoff, the classifier and the options.
template <class Executor, class Operation, detail::retrier_like Retrier, class Token>
auto async_retry(const Executor& executor, Operation&& operation, Retrier&& retrier,
                 Token&& token) {
    const auto parts = detail::take_apart<Token>(std::forward<Retrier>(retrier));
    return async_retry(executor, std::forward<Operation>(operation), parts, parts.classifier(),
                       parts.settings(), std::forward<Token>(token));
}

template <class Executor, class Operation, detail::retrier_like Retrier, class Token>
auto async_try_retry(const Executor& executor, Operation&& operation, Retrier&& retrier,
                     Token&& token) {
    const auto parts = detail::take_apart<Token>(std::forward<Retrier>(retrier));
    return async_try_retry(executor, std::forward<Operation>(operation), parts, parts.classifier(),
                           parts.settings(), std::forward<Token>(token));
}

}}} // namespace again::AGAIN_ABI::AGAIN_ASIO

#include <again/detail/epilogue.hpp>
