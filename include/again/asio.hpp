// async_retry() and async_try_retry(): the Asio driver.
//
//     auto page = co_await again::async_retry(executor, fetch, again::full_jitter{100ms, 20s},
//                                             again::on<std::system_error>(again::transient),
//                                             {.attempt_timeout = 2s}, asio::use_awaitable);
#pragma once

#include <again/detail/prologue.hpp>

#include <again/backoff.hpp>
#include <again/classifiers.hpp>
#include <again/detail/asio/hedged.hpp>
#include <again/detail/asio/initiate.hpp>
#include <again/detail/classifiers/transient.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace again::inline AGAIN_ABI::inline AGAIN_ASIO {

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

} // namespace again::inline AGAIN_ABI::inline AGAIN_ASIO

#include <again/detail/epilogue.hpp>
