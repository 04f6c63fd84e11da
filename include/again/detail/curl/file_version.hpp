// What shows that two responses hold parts of the very same file (RFC 9110, 8.8 and 14.4).
#pragma once

#include <again/curl/message.hpp>
#include <again/detail/curl/info.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// The value of a header that is there once, or each time alike. Otherwise empty.
inline std::string_view sole_header(const curl::response& answer, std::string_view name) noexcept {
    const std::string_view first = answer.header(name).value_or("");
    const auto differs = [&](const auto& each) {
        return same_letters(each.first, name) && each.second != first;
    };
    return std::ranges::any_of(answer.headers, differs) ? "" : first;
}

/// A value for If-Range that changes with every byte of the file, or nothing. Its text is checked,
/// since it goes back into a header.
inline std::string_view strong_validator(const curl::response& answer) {
    const auto is_plain = [](std::string_view text) {
        return text.size() <= longest_header_value && std::ranges::all_of(text, [](char letter) {
                   return letter >= ' ' && letter <= '~';
               });
    };
    if (answer.header("etag")) {
        const std::string_view tag = sole_header(answer, "etag");
        const bool strong =
            tag.size() > 2 && tag.front() == '"' && tag.find('"', 1) == tag.size() - 1;
        return strong && is_plain(tag) ? tag : "";
    }
    // A file can change twice in a second, and two clocks may have made these dates.
    constexpr std::chrono::minutes settled{1};
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    const std::string_view text = sole_header(answer, "last-modified");
    const auto modified = parse_first_date(text, now);
    const auto sent = parse_first_date(answer.header("date").value_or(""), now);
    return modified && sent && *sent - *modified >= settled && is_plain(text) ? text : "";
}

/// A URL less the parameters that S3, Google, CloudFront, Azure and GitHub sign anew for each
/// request. Any other parameter may choose the file.
inline std::string unsigned_url(std::string_view url) {
    const auto signs = [](std::string_view name) {
        constexpr std::array names{"expires", "signature", "policy", "key-pair-id", "sig",
                                   "se",      "st",        "ske",    "skt",         "jwt"};
        return same_letters(name.substr(0, 6), "x-amz-") ||
               same_letters(name.substr(0, 7), "x-goog-") ||
               std::ranges::any_of(names,
                                   [&](const char* each) { return same_letters(name, each); });
    };
    std::string kept{url.substr(0, url.find('?'))};
    for (url.remove_prefix(kept.size()); !url.empty();) {
        const std::string_view parameter = url.substr(0, url.find('&', 1)); // with its separator
        kept += signs(parameter.substr(1, parameter.find('=') - 1)) ? "" : parameter;
        url.remove_prefix(parameter.size());
    }
    return kept;
}

struct file_version {
    /// `asked` is the URL of the attempt's first request, if that was a GET with no body.
    static std::optional<file_version> of(CURL* easy, std::string_view asked,
                                          const curl::response& answer) {
        const auto encodes = [](const auto& header) {
            return same_letters(header.first, "content-encoding") &&
                   !same_letters(header.second, "identity");
        };
        const std::string_view validator = strong_validator(answer);
        if (asked.empty() || validator.empty() || std::ranges::any_of(answer.headers, encodes) ||
            info<curl_off_t>(easy, CURLINFO_SIZE_UPLOAD_T) != 0) {
            return std::nullopt;
        }
        return file_version{std::string{asked},
                            unsigned_url(text_info(easy, CURLINFO_EFFECTIVE_URL)),
                            std::string{validator}};
    }

    bool operator==(const file_version&) const = default;

    // A validator means nothing at another URL.
    std::string asked_at;
    std::string found_at; ///< after redirects
    std::string validator;
};

/// A Content-Range of `bytes FIRST-LAST/TOTAL`.
struct content_range {
    static std::optional<content_range> parse(std::string_view value) noexcept {
        scanner text{value};
        const auto number_before = [&text](char separator) {
            text.skip_spaces();
            const std::string_view digits = text.digits();
            std::int64_t number = -1;
            std::from_chars(digits.data(), digits.data() + digits.size(), number);
            text.skip_spaces();
            return text.skip(separator) || text.rest.empty() ? number : -1;
        };
        const bool in_bytes = same_letters(text.word(), "bytes");
        text.skip('=');
        const std::int64_t first = number_before('-');
        const std::int64_t last = number_before('/');
        const std::int64_t total = number_before(' ');
        return in_bytes && first >= 0 && first <= last && last < total
                   ? std::optional{content_range{first, last + 1, total}}
                   : std::nullopt;
    }

    std::int64_t begin;
    std::int64_t end; ///< one past the last byte
    std::int64_t total;
};

}}} // namespace again::AGAIN_ABI::detail
