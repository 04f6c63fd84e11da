// What libcurl can say about a transfer.
#pragma once

#include <again/detail/http/scanner.hpp>

#include <curl/curl.h>

#include <string_view>

namespace again { inline namespace AGAIN_ABI { namespace detail {

template <class T>
T info(CURL* easy, CURLINFO what) noexcept {
    T value{};
    curl_easy_getinfo(easy, what, &value);
    return value;
}

inline int number_info(CURL* easy, CURLINFO what) noexcept {
    return static_cast<int>(info<long>(easy, what));
}

inline std::string_view text_info(CURL* easy, CURLINFO what) noexcept {
    const auto* const text = info<const char*>(easy, what);
    return text != nullptr ? text : "";
}

/// True if the URL, or the latest redirect's, is not HTTP. libcurl has added any missing scheme.
inline bool left_http(CURL* easy) noexcept {
    const std::string_view url = text_info(easy, CURLINFO_EFFECTIVE_URL);
    const std::string_view scheme = url.substr(0, url.find(':'));
    return !same_letters(scheme, "http") && !same_letters(scheme, "https");
}

}}} // namespace again::AGAIN_ABI::detail
