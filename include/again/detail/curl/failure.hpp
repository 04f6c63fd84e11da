// Which of libcurl's failures may pass, and which will last.
#pragma once

#include <again/curl/message.hpp>
#include <again/detail/curl/info.hpp>

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace again { inline namespace AGAIN_ABI { namespace detail {

struct failure {
    CURLcode code;
    std::string_view cause;
};

/// libcurl's detailed text, up to any URL that it quotes, since that may hold a password.
inline std::string_view explain(CURLcode code, std::string_view details) noexcept {
    if (details.find('@') != std::string_view::npos ||
        details.find("://") != std::string_view::npos) {
        const std::size_t quote = details.find_first_of("'\"");
        details =
            details.substr(0, quote < std::min(details.find('@'), details.find("://")) ? quote : 0);
    }
    return details.empty() ? curl_easy_strerror(code) : details;
}

/// A TLS peer that rejects our certificate or ciphers, or speaks no TLS, gives the same codes as a
/// broken connection. Only the TLS library's words tell them apart: these are OpenSSL's and
/// GnuTLS's.
inline bool is_tls_rejection(std::string_view error) noexcept {
    for (const std::string_view words :
         {"alert certificate", "alert bad certificate", "alert unsupported certificate",
          "alert unknown ca", "alert access denied", "alert handshake failure",
          "alert protocol version", "alert insufficient security", "wrong version number",
          "TLS fatal alert", "Certificate is required"}) {
        if (error.find(words) != std::string_view::npos) {
            return true;
        }
    }
    return false;
}

/// The rest are a refused login, a rule of the proxy's, or a wrong setting.
constexpr bool socks_failure_may_pass(int code) noexcept {
    switch (code) {
    case CURLPX_CLOSED:
    case CURLPX_RECV_ADDRESS:
    case CURLPX_RECV_AUTH:
    case CURLPX_RECV_CONNECT:
    case CURLPX_RECV_REQACK:
    case CURLPX_SEND_AUTH:
    case CURLPX_SEND_CONNECT:
    case CURLPX_SEND_REQUEST:
    case CURLPX_RESOLVE_HOST:
    case CURLPX_REQUEST_FAILED:
    case CURLPX_REPLY_CONNECTION_REFUSED:
    case CURLPX_REPLY_GENERAL_SERVER_FAILURE:
    case CURLPX_REPLY_HOST_UNREACHABLE:
    case CURLPX_REPLY_NETWORK_UNREACHABLE:
    case CURLPX_REPLY_TTL_EXPIRED: return true;
    default: return false;
    }
}

/// Every code that is not named here is a wrong setting or URL, a certificate that we reject, a
/// local failure, a response that cannot be read, or another protocol's.
inline bool may_pass(CURL* easy, const curl::response& answer) {
    switch (answer.code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT: return !answer.error.starts_with("Unsupported proxy");
    case CURLE_FILESIZE_EXCEEDED: // An error's status stands, whatever is wrong with its page.
    case CURLE_BAD_CONTENT_ENCODING: return answer.status >= 400;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_QUIC_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
    case CURLE_HTTP3: return true;
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR: return !is_tls_rejection(answer.error);
    case CURLE_PROXY: return socks_failure_may_pass(number_info(easy, CURLINFO_PROXY_ERROR));
    default: return false;
    }
}

}}} // namespace again::AGAIN_ABI::detail
