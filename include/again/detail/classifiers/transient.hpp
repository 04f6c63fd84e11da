// Which system errors are worth another try.
#pragma once

#include <again/verdict.hpp>

#include <concepts>
#include <string_view>
#include <system_error>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Not every standard library maps Winsock's codes to `errc`. No errno is as high as they are.
inline std::error_code from_winsock(int code) noexcept {
    using enum std::errc;
    switch (code) {
    case 10'004: return make_error_code(interrupted);
    case 10'035: return make_error_code(operation_would_block);
    case 10'050: return make_error_code(network_down);
    case 10'051: return make_error_code(network_unreachable);
    case 10'052: return make_error_code(network_reset);
    case 10'053: return make_error_code(connection_aborted);
    case 10'054: return make_error_code(connection_reset);
    case 10'060: return make_error_code(timed_out);
    case 10'061: return make_error_code(connection_refused);
    case 10'065: return make_error_code(host_unreachable);
    case 11'002: return make_error_code(resource_unavailable_try_again); // from the resolver
    default: return {code, std::system_category()};
    }
}

struct transient_errors {
    verdict operator()(std::error_code code) const noexcept {
        using std::errc;
        const std::string_view category = code.category().name();
        // Older standalone Asio keeps system errors in a category that compares equal to nothing.
        if (category == "asio.system" || category == "system") {
            code = from_winsock(code.value());
        }
        if (!code) {
            return verdict::success();
        }
        if (code == errc::timed_out) {
            return verdict::timed_out();
        }
        if (category == "asio.netdb") {
            constexpr int try_again = 2; // TRY_AGAIN of <netdb.h>
            return code.value() == try_again ? verdict::retry() : verdict::fail();
        }
        for (const errc each :
             {errc::connection_refused, errc::connection_reset, errc::connection_aborted,
              errc::broken_pipe, errc::network_down, errc::network_reset, errc::network_unreachable,
              errc::host_unreachable, errc::interrupted, errc::resource_unavailable_try_again,
              errc::operation_would_block}) {
            if (code == each) {
                return verdict::retry();
            }
        }
        return verdict::fail();
    }

    /// `std::system_error`, and Boost's.
    template <class Error>
        requires requires(const Error& error) {
            { error.code() } -> std::convertible_to<std::error_code>;
        }
    verdict operator()(const Error& error) const noexcept {
        return (*this)(error.code());
    }
};

}}} // namespace again::AGAIN_ABI::detail
