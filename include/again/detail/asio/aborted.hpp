// Recognizes the result of an operation that gave way to a cancellation.
#pragma once

#include <again/detail/asio/flavour.hpp>
#include <again/detail/classifiers/rule.hpp>
#include <again/detail/outcome/result.hpp>

#include <exception>
#include <string_view>
#include <system_error>
#include <tuple>

namespace again { inline namespace AGAIN_ABI { namespace detail { inline namespace AGAIN_ASIO {

/// An error code, alone, in an `expected`, or first in a tuple.
template <class T>
bool is_aborted([[maybe_unused]] const T& value) {
    if constexpr (error_code_like<T>) {
        const std::string_view category = value.category().name();
        constexpr int channel_cancelled = 2; // Its header is experimental.
        return value.value() ==
               (category == "asio.channel" ? channel_cancelled : net::error::operation_aborted);
    } else if constexpr (expected_like<T>) {
        return !value.has_value() && is_aborted(value.error());
    } else if constexpr (requires {
                             requires std::tuple_size<T>::value > 0;
                             std::get<0>(value);
                         }) {
        return is_aborted(std::get<0>(value));
    } else {
        return false;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the exceptions are nested
inline bool is_aborted(const std::exception_ptr& thrown) {
    try {
        if (thrown) {
            std::rethrow_exception(thrown);
        }
    } catch (const net::multiple_exceptions& several) {
        return is_aborted(several.first_exception());
    } catch (const std::nested_exception& wrapper) {
        return is_aborted(wrapper.nested_ptr());
    } catch (const std::system_error& error) {
        return is_aborted(error.code());
#ifdef AGAIN_USE_BOOST_ASIO
    } catch (const boost::system::system_error& error) {
        return is_aborted(error.code());
#endif
    } catch (...) {
        return false;
    }
    return false;
}

template <class T>
bool was_aborted(const result<T>& got) {
    if constexpr (!std::is_void_v<T>) {
        if (got.value) {
            return is_aborted(got.value->get());
        }
    }
    return is_aborted(got.exception);
}

}}}} // namespace again::AGAIN_ABI::detail::AGAIN_ASIO
