// Whether a body that libcurl is content with is all that the caller takes it for.
#pragma once

#include <again/curl/message.hpp>
#include <again/detail/curl/failure.hpp>
#include <again/detail/curl/info.hpp>

#include <charconv>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace again { inline namespace AGAIN_ABI { namespace detail {

inline bool is_bodiless(CURL* easy, int status) noexcept {
    return status == 204 || status == 304 || text_info(easy, CURLINFO_EFFECTIVE_METHOD) == "HEAD";
}

/// True under `CURLOPT_NOBODY`, which a custom method hides unless a copy of the handle drops that.
inline bool skips_body(CURL* easy) noexcept {
    const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> copy{curl_easy_duphandle(easy),
                                                                   curl_easy_cleanup};
    curl_easy_setopt(copy.get(), CURLOPT_CUSTOMREQUEST, nullptr);
    curl_easy_setopt(copy.get(), CURLOPT_COOKIEJAR, nullptr); // or the copy would write to it
    return !copy || is_bodiless(copy.get(), 0);
}

inline bool is_chunked(const curl::response& answer) noexcept {
    const std::string_view codings = answer.header("transfer-encoding").value_or("");
    return same_letters(trimmed(codings.substr(codings.rfind(',') + 1)), "chunked");
}

/// The body's length as the server gave it, which is before any content decoding.
inline std::optional<curl_off_t> stated_length(const curl::response& answer) noexcept {
    const std::string_view text = answer.header("content-length").value_or("");
    curl_off_t length = 0;
    const bool read =
        std::from_chars(text.data(), text.data() + text.size(), length).ec == std::errc{};
    return read && !is_chunked(answer) ? std::optional{length} : std::nullopt;
}

/// libcurl does not compare the two under `CURLOPT_IGNORE_CONTENT_LENGTH`, or once it decides that
/// a resumed transfer has nothing left to fetch.
inline bool is_shorter_than_stated(CURL* easy, const curl::response& answer) noexcept {
    const auto size = info<curl_off_t>(easy, CURLINFO_SIZE_DOWNLOAD_T);
    return size < stated_length(answer) && !is_bodiless(easy, answer.status) &&
           (size > 0 || !skips_body(easy));
}

/// Why the body of a 2xx response cannot stand for the whole file, if it cannot.
inline std::optional<failure> unfit_for_file(CURL* easy, const curl::response& answer) {
    const int status = answer.status;
    const auto size = info<curl_off_t>(easy, CURLINFO_SIZE_DOWNLOAD_T);
    if (is_bodiless(easy, status) || status == 202 || status == 205 || status == 226 ||
        (size == 0 && skips_body(easy))) {
        return failure{CURLE_WRITE_ERROR, "the response holds no file for request.download"};
    }
    const auto range = answer.header("content-range");
    if (status == 206 || (range && size > 0)) {
        const std::string all = "bytes 0-" + std::to_string(size - 1) + '/' + std::to_string(size);
        if (!same_letters(range.value_or(""), all)) {
            return failure{CURLE_RANGE_ERROR,
                           "the response is only a part of the file for request.download"};
        }
    } else if (!stated_length(answer) && !is_chunked(answer) &&
               number_info(easy, CURLINFO_HTTP_VERSION) < CURL_HTTP_VERSION_2_0) {
        return failure{
            CURLE_WRITE_ERROR,
            "the server marked no end to the body, so it may be cut short; to take it anyway, use request.on_data"};
    }
    return std::nullopt;
}

}}} // namespace again::AGAIN_ABI::detail
