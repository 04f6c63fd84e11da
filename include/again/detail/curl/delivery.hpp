// Whether a request may have reached the server, and so whether it may be sent again.
//
// No CURLcode proves that a request was unsent, and libcurl sends one again by itself, whatever the
// method: when a reused connection dies, after a round of authentication, and after a redirect. Its
// pre-request callback runs before every send, so that is where both are decided.
#pragma once

#include <again/curl/message.hpp>
#include <again/detail/curl/failure.hpp>
#include <again/detail/curl/info.hpp>

#include <optional>
#include <string_view>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Follows the sends of one transfer.
class delivery {
public:
    explicit delivery(std::optional<http::replay> declared) noexcept : declared_{declared} {}

    /// libcurl is about to send. `status` answered its last send; 0 if nothing did.
    [[nodiscard]] std::optional<failure> objection(CURL* easy, int status) noexcept {
        const http::replay by_method = http::replay_of(text_info(easy, CURLINFO_EFFECTIVE_METHOD));
        const int connections = number_info(easy, CURLINFO_NUM_CONNECTS);
        const bool is_new = std::exchange(connections_, connections) != connections;
        const bool last_was_new = std::exchange(on_new_connection_, is_new);
        if (!std::exchange(sent_, true)) {
            first_by_method_ = by_method;
            safe_ = declared_.value_or(by_method) == http::replay::safe;
            return std::nullopt;
        }
        redirected_ = redirected_ || (status != 0 && !asks_for_more(status));
        if (safe_ || by_method != first_by_method_ || asks_for_more(status)) {
            return std::nullopt; // If the method differs, a redirect has made it a GET.
        }
        if (status == 0 && last_was_new) { // There, libcurl resends only after REFUSED_STREAM.
            refused_ = true;
            return failure{CURLE_HTTP2_STREAM, "the server refused the stream unprocessed"};
        }
        if (status == 0) {
            return failure{
                CURLE_RECV_ERROR,
                "the connection died after the request was sent, and it is not safe to repeat"};
        }
        if (status / 100 != 3) {
            return failure{
                CURLE_AUTH_ERROR,
                "the server accepted an empty probe for authentication, so the request's body was not sent; use CURLAUTH_ANY"};
        }
        if (status != 301 && by_method == http::replay::unsafe) {
            return failure{CURLE_TOO_MANY_REDIRECTS,
                           "the redirect would repeat a request that the server may have acted on"};
        }
        return std::nullopt;
    }

    [[nodiscard]] verdict judge(CURL* easy, const curl::response& answer,
                                const http::rules& rules) const {
        const bool complete = answer.code == CURLE_OK || answer.code == CURLE_HTTP_RETURNED_ERROR;
        if (const int tunnel = number_info(easy, CURLINFO_HTTP_CONNECTCODE);
            tunnel >= 300 && answer.code != CURLE_OPERATION_TIMEDOUT) {
            curl_header* hint = nullptr;
            curl_easy_header(easy, "retry-after", 0, CURLH_CONNECT, -1, &hint);
            const verdict said = rules.classify(
                http::replay::safe, tunnel, {{"retry-after", hint != nullptr ? hint->value : ""}});
            return safe_ || (!redirected_ && asks_for_more(answer.status)) ? said
                                                                           : said.without_retry();
        }
        if (!complete && !may_pass(easy, answer)) {
            return verdict::fail();
        }
        // An error status stands even if its body was cut short, unless libcurl was acting on it.
        const bool challenged = asks_for_more(answer.status);
        const bool by_status = complete || (answer.status >= 400 && !challenged);
        const bool repeatable = safe_ || (!redirected_ && (refused_ || (challenged && !complete)));
        verdict said = rules.classify(repeatable ? http::replay::safe : http::replay::unsafe,
                                      by_status ? answer.status : 0, answer.headers);
        said = redirected_ && !safe_ ? said.without_retry() : said;
        return answer.code == CURLE_OPERATION_TIMEDOUT ? amend::as_timeout(said) : said;
    }

private:
    /// The server did not act: it wants credentials, no Expect, or the request sent elsewhere.
    static constexpr bool asks_for_more(int status) noexcept {
        return status == 401 || status == 407 || status == 417 || status == 307 || status == 308;
    }

    std::optional<http::replay> declared_;
    http::replay first_by_method_ = http::replay::unsafe;
    int connections_ = 0;
    bool safe_ = true; // until something is sent
    bool sent_ = false;
    bool on_new_connection_ = false; // the latest send
    bool refused_ = false;
    bool redirected_ = false;
};

}}} // namespace again::AGAIN_ABI::detail
