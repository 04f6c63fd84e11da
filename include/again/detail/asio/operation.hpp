// How the Asio driver starts an operation.
#pragma once

#include <again/detail/asio/flavour.hpp>
#include <again/options.hpp>

#include <concepts>
#include <type_traits>

namespace again { inline namespace AGAIN_ABI { inline namespace AGAIN_ASIO {
template <class Operation>
struct hedged;
}}} // namespace again::AGAIN_ABI::AGAIN_ASIO

namespace again { inline namespace AGAIN_ABI { namespace detail { inline namespace AGAIN_ASIO {

template <class>
inline constexpr bool is_hedged = false;
template <class Operation>
inline constexpr bool is_hedged<hedged<Operation>> = true;

/// An initiation is given `use_awaitable` as its token, so that both kinds of operation are one.
template <class Operation>
auto start_operation(Operation& operation, const attempt& current) {
    using token = const net::use_awaitable_t<>&;
    if constexpr (is_hedged<Operation>) {
        return start_operation(operation.operation, current);
    } else if constexpr (std::invocable<Operation&>) {
        return operation();
    } else if constexpr (std::invocable<Operation&, const attempt&, token>) {
        return operation(current, net::use_awaitable);
    } else if constexpr (std::invocable<Operation&, token>) {
        return operation(net::use_awaitable);
    } else if constexpr (std::invocable<Operation&, const attempt&>) {
        return operation(current);
    }
}

template <class Started>
struct awaited {
    static_assert(
        never<Started>,
        "again: the operation must return an asio::awaitable, either as a coroutine or as in [&](auto token) { return socket.async_connect(peer, token); }");
    using type = void;
};

template <class T>
struct awaited<net::awaitable<T>> {
    using type = T;
};

template <class Operation>
using async_result_of = typename awaited<decltype(start_operation(
    std::declval<Operation&>(), std::declval<const attempt&>()))>::type;

}}}} // namespace again::AGAIN_ABI::detail::AGAIN_ASIO
