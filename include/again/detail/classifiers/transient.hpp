// Which system errors are worth another try.
#pragma once

#include <again/verdict.hpp>

#include <concepts>
#include <string_view>
#include <system_error>

namespace again { inline namespace AGAIN_ABI { namespace detail {

struct transient_errors {
    verdict operator()(std::error_code code) const noexcept {
        using std::errc;
        // Older standalone Asio keeps system errors in a category that compares equal to nothing.
        if (std::string_view{code.category().name()} == "asio.system") {
            code.assign(code.value(), std::system_category());
        }
        if (!code) {
            return verdict::success();
        }
        if (code == errc::timed_out) {
            return verdict::timed_out();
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
