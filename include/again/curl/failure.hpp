// Which of libcurl's failures may pass, and which will last.
#pragma once

#include <again/curl/info.hpp>
#include <again/curl/message.hpp>

#include <string_view>

namespace again::inline AGAIN_ABI::detail {

struct failure {
    CURLcode code;
    std::string_view cause;
};

inline bool may_pass(CURL* /*easy*/, const curl::response& answer, const http::rules& /*rules*/) {
    switch (answer.code) {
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

} // namespace again::inline AGAIN_ABI::detail
