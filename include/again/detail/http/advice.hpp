// What a response's headers say about retrying.
#pragma once

#include <again/detail/http/retry_after.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string_view>

namespace again { inline namespace AGAIN_ABI { namespace detail {

template <class Text>
constexpr std::string_view view_of(const Text& text) noexcept {
    if constexpr (requires { text.data() + text.size(); }) {
        return {text.data(), text.size()};
    } else {
        return text;
    }
}

/// Calls `visit(name, value)` for each pair, or each Boost.Beast field, that is not over-long.
template <class Headers, class Visit>
constexpr void for_each_header(const Headers& headers, const Visit& visit) {
    const auto take = [&](const auto& name, const auto& value) {
        if (view_of(value).size() <= longest_header_value) {
            visit(trimmed(view_of(name)), trimmed(view_of(value)));
        }
    };
    for (const auto& header : headers) {
        if constexpr (requires { header.name_string(); }) {
            take(header.name_string(), header.value());
        } else {
            const auto& [name, value] = header;
            take(name, value);
        }
    }
}

/// A Date value, which a proxy may have repeated and a client joined.
constexpr std::optional<std::chrono::sys_seconds>
parse_first_date(std::string_view value, std::chrono::sys_seconds now) noexcept {
    scanner text{value};
    bool is_date = false;
    return parse_date(next_item(text, is_date), now);
}

struct advice {
    std::optional<nanoseconds> hint;
    bool should_retry = false;
    bool should_not_retry = false;
    bool sheds_load = false; ///< a proxy says that it refused in order to lessen traffic
};

template <class Headers>
advice advice_in(const Headers& headers) {
    advice found;
    std::string_view date;
    bool has_dates = false;
    std::optional<nanoseconds> seconds;
    for_each_header(headers, [&](std::string_view name, std::string_view value) {
        if (same_letters(name, "retry-after")) {
            const auto number = parse_number(value);
            const bool is_span = number && !number->is_instant;
            seconds = is_span ? std::max(seconds, std::optional{number->value}) : seconds;
            has_dates = has_dates || !is_span;
        } else if (same_letters(name, "retry-after-ms") ||
                   same_letters(name, "x-ms-retry-after-ms") ||
                   same_letters(name, "x-amz-retry-after")) {
            found.hint = std::max(found.hint, retry_after_ms(value));
        } else if (same_letters(name, "x-should-retry") ||
                   same_letters(name, "stripe-should-retry")) {
            for (scanner text{value}; !text.rest.empty();) {
                const std::string_view item = text.list_item();
                found.should_retry = found.should_retry || same_letters(item, "true");
                found.should_not_retry = found.should_not_retry || same_letters(item, "false");
            }
        } else if (same_letters(name, "x-envoy-overloaded") ||
                   same_letters(name, "x-envoy-ratelimited")) {
            found.sheds_load = true;
        } else if (same_letters(name, "date")) {
            date = value;
        }
    });
    if (has_dates && !found.hint) {
        // The server's own Date is the better origin, since our clock may be off.
        const auto now = std::chrono::system_clock::now();
        const auto sent = parse_first_date(date, std::chrono::floor<std::chrono::seconds>(now));
        for_each_header(headers, [&](std::string_view name, std::string_view value) {
            if (same_letters(name, "retry-after")) {
                seconds = std::max(seconds,
                                   sent ? retry_after(value, *sent, {}) : retry_after(value, now));
            }
        });
    }
    found.hint = found.hint ? found.hint : seconds;
    return found;
}

}}} // namespace again::AGAIN_ABI::detail
