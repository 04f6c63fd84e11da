// What ends an attempt from outside: its time and its stop token.
#pragma once

#include <again/options.hpp>

#include <curl/curl.h>

#include <chrono>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// In real time, whatever the call's clock.
struct attempt_bounds {
    /// `CURLE_OK` while the attempt may go on.
    [[nodiscard]] CURLcode check(time_point now) const noexcept {
#ifdef __cpp_lib_jthread
        if (current.stop.stop_requested()) {
            return CURLE_ABORTED_BY_CALLBACK;
        }
#endif
        return now < end ? CURLE_OK : CURLE_OPERATION_TIMEDOUT;
    }

    const attempt& current;
    time_point end =
        add(std::chrono::steady_clock::now(), current.remaining.value_or(nanoseconds::max()));
};

}}} // namespace again::AGAIN_ABI::detail
