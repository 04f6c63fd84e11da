// Retries a request on your own libcurl easy handle, without duplicating or corrupting it.
//
//     again::curl::client http{easy};
//     auto result = http.perform({}, again::full_jitter{100ms, 20s}, {.attempt_timeout = 10s});
#pragma once

#include <again/curl/message.hpp>
#include <again/curl/transfer.hpp>
#include <again/retry.hpp>

#include <curl/curl.h>

#include <memory>
#include <new>

namespace again::inline AGAIN_ABI::curl {

/// Borrows an easy handle, and keeps its connections open between attempts and calls. It replaces
/// the handle's write, header, read, seek and pre-request callbacks and its error buffer; every
/// other setting stays yours. Like the handle, it is for one thread at a time.
class client {
public:
    explicit client(CURL* easy) : easy_{easy}, multi_{curl_multi_init(), curl_multi_cleanup} {
        detail::require(easy != nullptr,
                        "again: curl::client needs a handle from curl_easy_init()");
        if (!multi_) {
            detail::raise<std::bad_alloc>();
        }
    }

    /// Makes the call, with retries.
    template <backoff_policy Backoff>
    outcome<response> perform(const request& wanted, const Backoff& backoff,
                              const options& settings = {}) {
        return try_retry([&](const attempt& current) { return send(wanted, current); }, backoff,
                         classify, settings);
    }

    /// Makes one attempt, bounded by its time and stop token: the operation for a `retry` or
    /// `fallback` of your own.
    [[nodiscard]] response send(const request& wanted, const attempt& current) {
        detail::transfer callbacks{easy_, wanted};
        return std::move(callbacks).finish(run(current));
    }

private:
    // The multi interface lets a stop or a time limit end a transfer at once, and leaves the
    // handle's own timeouts and progress callback alone.
    CURLcode run(const attempt& current) {
        using std::chrono::steady_clock;
        const time_point end = current.remaining
                                   ? detail::add(steady_clock::now(), *current.remaining)
                                   : time_point::max();
        detail::require(curl_multi_add_handle(multi_.get(), easy_) == CURLM_OK,
                        "again: the curl handle is in use by another transfer");
        const auto detach = [this](CURL* easy) { curl_multi_remove_handle(multi_.get(), easy); };
        const std::unique_ptr<CURL, decltype(detach)> attached{easy_, detach};
#ifdef __cpp_lib_jthread
        const std::stop_callback on_stop{current.stop, [this] { curl_multi_wakeup(multi_.get()); }};
#endif
        for (int running = 0; curl_multi_perform(multi_.get(), &running) == CURLM_OK;) {
            if (running == 0) {
                const CURLMsg* const done = curl_multi_info_read(multi_.get(), &running);
                return done != nullptr ? done->data.result : CURLE_FAILED_INIT;
            }
#ifdef __cpp_lib_jthread
            if (current.stop.stop_requested()) {
                return CURLE_ABORTED_BY_CALLBACK;
            }
#endif
            const nanoseconds left =
                current.remaining ? detail::until(end, steady_clock::now()) : nanoseconds::max();
            if (left.count() == 0) {
                return CURLE_OPERATION_TIMEDOUT;
            }
            const auto wait = std::chrono::ceil<std::chrono::milliseconds>(
                detail::shorter(left, std::chrono::seconds{1}));
            if (curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(wait.count()),
                                nullptr) != CURLM_OK) {
                break;
            }
        }
        return CURLE_OUT_OF_MEMORY;
    }

    CURL* easy_;
    std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_;
};

} // namespace again::inline AGAIN_ABI::curl
