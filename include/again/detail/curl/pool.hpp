// Runs transfers on connections that are kept between them.
#pragma once

#include <again/detail/curl/bounds.hpp>
#include <again/detail/curl/info.hpp>

#include <curl/curl.h>

#include <array>
#include <chrono>
#include <memory>
#include <new>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// The multi interface lets a stop or a time limit end a transfer at once, and leaves the handle's
/// own timeouts and progress callback alone.
class connection_pool {
public:
    CURLcode run(CURL* easy, const attempt_bounds& bounds, nanoseconds stall_timeout) {
        if (!multi_) {
            multi_.reset(curl_multi_init());
        }
        if (!multi_) {
            raise<std::bad_alloc>();
        }
        curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); // Do not wait for a name lookup to end.
#if LIBCURL_VERSION_NUM >= 0x081400
        curl_multi_setopt(multi_.get(), CURLMOPT_QUICK_EXIT, 1L); // which now owns the lookups
#endif
        if (avoid_reuse_) {
            curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
        }
        const CURLcode code = drive(easy, bounds, stall_timeout);
        if (std::exchange(avoid_reuse_, false)) {
            curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 0L);
        }
        // libcurl keeps an HTTP/2 connection that has gone silent. It may also be in a share of the
        // user's; if it was reused, they have not set FRESH_CONNECT, so we can.
        if (code == CURLE_OPERATION_TIMEDOUT) {
            avoid_reuse_ = number_info(easy, CURLINFO_NUM_CONNECTS) == 0 &&
                           number_info(easy, CURLINFO_REQUEST_SIZE) > 0;
            multi_.reset();
        }
        return code;
    }

private:
    struct cleanup {
        void operator()(CURLM* multi) const noexcept { curl_multi_cleanup(multi); }
    };

    static std::array<curl_off_t, 3> bytes_moved(CURL* easy) noexcept {
        return {info<curl_off_t>(easy, CURLINFO_SIZE_DOWNLOAD_T),
                info<curl_off_t>(easy, CURLINFO_SIZE_UPLOAD_T),
                number_info(easy, CURLINFO_HEADER_SIZE)};
    }

    CURLcode drive(CURL* easy, const attempt_bounds& bounds, nanoseconds stall_timeout) {
        time_point stalled = add(std::chrono::steady_clock::now(), stall_timeout);
        std::array<curl_off_t, 3> moved{};
        require(curl_multi_add_handle(multi_.get(), easy) == CURLM_OK,
                "again: the curl handle is in use by another transfer");
        const auto detach = [this](CURL* added) { curl_multi_remove_handle(multi_.get(), added); };
        const std::unique_ptr<CURL, decltype(detach)> attached{easy, detach};
#ifdef __cpp_lib_jthread
        const std::stop_callback on_stop{bounds.current.stop,
                                         [this] { curl_multi_wakeup(multi_.get()); }};
#endif
        for (int running = 0; curl_multi_perform(multi_.get(), &running) == CURLM_OK;) {
            if (running == 0) {
                const CURLMsg* const done = curl_multi_info_read(multi_.get(), &running);
                return done != nullptr ? done->data.result : CURLE_FAILED_INIT;
            }
            const time_point now = std::chrono::steady_clock::now();
            if (const auto latest = bytes_moved(easy); std::exchange(moved, latest) != latest) {
                stalled = add(now, stall_timeout);
            }
            if (const CURLcode ended = bounds.check(now); ended != CURLE_OK || now >= stalled) {
                return ended != CURLE_OK ? ended : CURLE_OPERATION_TIMEDOUT;
            }
            const nanoseconds left = shorter(until(bounds.end, now), until(stalled, now));
            const auto wait = std::chrono::ceil<std::chrono::milliseconds>(
                shorter(left, std::chrono::seconds{1}));
            if (curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(wait.count()),
                                nullptr) != CURLM_OK) {
                break;
            }
        }
        return CURLE_OUT_OF_MEMORY;
    }

    std::unique_ptr<CURLM, cleanup> multi_;
    bool avoid_reuse_ = false;
};

}}} // namespace again::AGAIN_ABI::detail
