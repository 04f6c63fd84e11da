// Retries a request on your own libcurl easy handle, without duplicating or corrupting it.
//
//     again::curl::client http{easy};
//     auto result = http.perform({}, again::full_jitter{100ms, 20s}, {.attempt_timeout = 10s});
#pragma once

#include <again/detail/prologue.hpp>

#include <again/curl/message.hpp>
#include <again/detail/curl/pool.hpp>
#include <again/detail/curl/transfer.hpp>
#include <again/retry.hpp>

#include <curl/curl.h>

#include <memory>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace curl {

/// Borrows an easy handle, and keeps its connections open between attempts and calls. It replaces
/// the handle's write, header, read, seek and pre-request callbacks and its error buffer; every
/// other setting stays yours. Like the handle, it is for one thread at a time.
class client {
public:
    explicit client(CURL* easy) : easy_{easy} {
        detail::require(easy != nullptr,
                        "again: curl::client needs a handle from curl_easy_init()");
    }

    /// Makes the call, with retries.
    template <backoff_policy Backoff>
    outcome<response> perform(const request& wanted, const Backoff& backoff,
                              const options& settings = {}) {
        const auto drop = [](client* self) { self->unfinished_.reset(); };
        const std::unique_ptr<client, decltype(drop)> at_end{this, drop};
        return try_retry([&](const attempt& current) { return send(wanted, current, true); },
                         backoff, classify, settings);
    }

    /// Makes one attempt, bounded by its time and stop token: the operation for a `retry` or
    /// `fallback` of your own. A download goes on from where the call's last attempt left it.
    [[nodiscard]] response send(const request& wanted, const attempt& current) {
        return send(wanted, current, false);
    }

private:
    /// `in_charge` if every attempt of the call comes here.
    response send(const request& wanted, const attempt& current, bool in_charge) {
        detail::require(wanted.stall_timeout.count() > 0,
                        "again: request.stall_timeout must be positive");
        detail::require(!wanted.on_data || wanted.download.empty(),
                        "again: set request.on_data or request.download, not both");
        if (wanted.on_data && stream_threw_ && current.number > 1) {
            return {.code = CURLE_WRITE_ERROR,
                    .error = "request.on_data threw, so it may have passed bytes on"};
        }
        if (wanted.download.empty()) {
            detail::require(!wanted.on_progress,
                            "again: request.on_progress needs request.download");
            return run(wanted, current, nullptr);
        }
        const bool goes_on =
            unfinished_ && current.number > 1 && unfinished_->target() == wanted.download;
        if (!goes_on) {
            unfinished_.reset();
            unfinished_ = std::make_unique<detail::download>(wanted.download);
        }
        response answer = run(wanted, current, unfinished_.get());
        answer.verdict = unfinished_->judge(answer, in_charge || goes_on);
        if (!answer.verdict.is_retry()) {
            unfinished_.reset();
        }
        return answer;
    }

    response run(const request& wanted, const attempt& current, detail::download* file) {
        const detail::attempt_bounds bounds{current};
        detail::transfer callbacks{easy_, wanted, bounds, file};
        const CURLcode code = pool_.run(easy_, bounds, wanted.stall_timeout);
        stream_threw_ = wanted.on_data ? callbacks.user_threw() : stream_threw_;
        return std::move(callbacks).finish(code);
    }

    CURL* easy_;
    detail::connection_pool pool_;
    std::unique_ptr<detail::download> unfinished_;
    bool stream_threw_ = false; // in the latest attempt that streamed
};

}}} // namespace again::AGAIN_ABI::curl

#include <again/detail/epilogue.hpp>
