// Whether a request may have reached the server, and so whether it may be sent again.
//
// No CURLcode proves that a request was unsent, and when a reused connection dies libcurl sends it
// again by itself, whatever the method. Its pre-request callback runs before every send, so that is
// where both are decided.
#pragma once

#include <again/curl/message.hpp>

#include <optional>

namespace again::inline AGAIN_ABI::detail {

inline int status_of(CURL* easy) noexcept {
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    return static_cast<int>(status);
}

/// Calls `visit` with each header of one of the transfer's responses: the first is 0, the last -1.
template <class Visit>
void for_each_curl_header(CURL* easy, int response, const Visit& visit) {
    for (curl_header* header = nullptr;
         (header = curl_easy_nextheader(easy, CURLH_HEADER, response, header)) != nullptr;) {
        visit(*header);
    }
}

constexpr bool is_transient(CURLcode code) noexcept {
    switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_QUIC_CONNECT_ERROR:
    case CURLE_SSL_CONNECT_ERROR: // A broken handshake. Certificate errors have codes of their own.
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
    case CURLE_HTTP3: return true;
    default: return false;
    }
}

/// Follows the sends of one transfer.
class delivery {
public:
    explicit delivery(std::optional<http::replay> declared) noexcept : declared_{declared} {}

    /// libcurl is about to send. False if that would repeat a request that is not safe to repeat.
    bool allows_send(CURL* easy) noexcept {
        const char* method = nullptr;
        curl_easy_getinfo(easy, CURLINFO_EFFECTIVE_METHOD, &method);
        const http::replay by_method = http::replay_of(method != nullptr ? method : "");
        if (sends_++ == 0) {
            first_by_method_ = by_method;
            replay_ = declared_.value_or(by_method);
            return true;
        }
        int headers = 0;
        for (int response = 0; response < sends_; ++response) {
            for_each_curl_header(easy, response, [&](const curl_header&) { ++headers; });
        }
        if (std::exchange(headers_seen_, headers) == headers) { // The last send got no answer.
            const bool became_a_get = by_method != first_by_method_;
            return replay_ == http::replay::safe || became_a_get;
        }
        // Only a demand for credentials, or a refused Expect, shows that the server did not act.
        const int status = status_of(easy);
        redirected_ = redirected_ || (status != 401 && status != 407 && status != 417);
        return true;
    }

    [[nodiscard]] verdict judge(const curl::response& answer, const http::rules& rules) const {
        const bool complete = answer.code == CURLE_OK || answer.code == CURLE_HTTP_RETURNED_ERROR;
        if (!complete && !is_transient(answer.code)) {
            return verdict::fail();
        }
        // An error status stands even if its body was cut short.
        const bool by_status = complete || answer.status >= 400;
        const verdict said = rules.classify(replay_, by_status ? answer.status : 0, answer.headers);
        if (said.is_retry() && redirected_ && replay_ != http::replay::safe) {
            return verdict::fail();
        }
        return said == verdict::retry() && answer.code == CURLE_OPERATION_TIMEDOUT
                   ? verdict::timed_out()
                   : said;
    }

private:
    std::optional<http::replay> declared_;
    http::replay first_by_method_ = http::replay::unsafe;
    http::replay replay_ = http::replay::safe; // until something is sent
    int sends_ = 0;
    int headers_seen_ = 0;
    bool redirected_ = false;
};

} // namespace again::inline AGAIN_ABI::detail
