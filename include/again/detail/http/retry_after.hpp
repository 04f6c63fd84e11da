// The values of Retry-After and retry-after-ms.
#pragma once

#include <again/detail/duration.hpp>
#include <again/detail/http/date.hpp>
#include <again/detail/http/scanner.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// In bytes. A longer header value is ignored unread.
inline constexpr std::size_t longest_header_value = 1024;

/// A count of `Unit`s, such as `120` or `0.503`, saturating.
template <class Unit>
constexpr std::optional<nanoseconds> parse_amount(std::string_view value) noexcept {
    scanner text{value};
    const std::string_view whole = text.digits();
    const std::string_view fraction = text.skip('.') ? text.digits() : "";
    if (!text.rest.empty() || whole.size() + fraction.size() == 0) {
        return std::nullopt;
    }
    constexpr std::int64_t beyond_any_unit = 1'000'000'000'000'000;
    std::int64_t count = 0;
    for (const char digit : whole) {
        count = std::min(count * 10 + (digit - '0'), beyond_any_unit);
    }
    nanoseconds part{};
    nanoseconds place = Unit{1};
    for (const char digit : fraction) {
        place /= 10;
        part += place * (digit - '0');
    }
    return add(saturate(Unit{count}), part);
}

struct span_or_instant {
    nanoseconds value;
    bool is_instant; ///< counted from 1970
};

/// Only its size tells what a bare number is: no wait lasts 10^9 seconds, which is also September
/// 2001, and 10^12 is the same instant in milliseconds.
constexpr std::optional<span_or_instant> parse_number(std::string_view value) noexcept {
    constexpr std::chrono::seconds year_2001{1'000'000'000};
    const auto amount = parse_amount<std::chrono::seconds>(value);
    if (!amount || *amount < year_2001) {
        return amount ? std::optional{span_or_instant{*amount, false}} : std::nullopt;
    }
    const nanoseconds as_milliseconds = *parse_amount<std::chrono::milliseconds>(value);
    return span_or_instant{as_milliseconds >= year_2001 ? as_milliseconds : *amount, true};
}

/// The next item of a list, where a weekday's comma separates nothing. `is_date` says if it had
/// one.
constexpr std::string_view next_item(scanner& text, bool& is_date) noexcept {
    const std::string_view item = text.list_item();
    is_date = position_in(weekday_names, item) != 0;
    return is_date ? text.list_item() : item;
}

/// The largest that `parse` makes of a comma-separated list, which is how repeated headers are
/// joined.
template <class Parse>
constexpr std::optional<nanoseconds> largest_in(std::string_view list,
                                                const Parse& parse) noexcept {
    std::optional<nanoseconds> largest;
    for (scanner text{list.size() <= longest_header_value ? list : ""}; !text.rest.empty();) {
        bool is_date = false;
        const std::string_view item = next_item(text, is_date);
        if (const std::optional<nanoseconds> hint = parse(item, is_date); hint > largest) {
            largest = hint;
        }
    }
    return largest;
}

/// Dates are measured from `now + past_second`. Whole seconds reach the year 9999; nanoseconds do
/// not.
constexpr std::optional<nanoseconds> retry_after(std::string_view value,
                                                 std::chrono::sys_seconds now,
                                                 nanoseconds past_second) noexcept {
    return largest_in(
        value, [&](std::string_view item, bool is_date) -> std::optional<nanoseconds> {
            if (const auto number = is_date ? std::nullopt : parse_number(item)) {
                const nanoseconds origin =
                    add(longer(saturate(now.time_since_epoch()), {}), past_second);
                return number->is_instant && number->value != nanoseconds::max()
                           ? longer(number->value, origin) - origin
                           : number->value;
            }
            const auto date = parse_date(item, now);
            if (!date) {
                return std::nullopt;
            }
            const nanoseconds wait = saturate(*date - now);
            return wait == nanoseconds::max() ? wait : longer(wait, past_second) - past_second;
        });
}

constexpr std::optional<nanoseconds>
retry_after(std::string_view value, std::chrono::system_clock::time_point now) noexcept {
    const auto since_epoch = now.time_since_epoch();
    const auto past_second = since_epoch % std::chrono::seconds{1};
    const bool before_epoch = past_second.count() < 0;
    return retry_after(value, std::chrono::floor<std::chrono::seconds>(now),
                       past_second + std::chrono::seconds{before_epoch ? 1 : 0});
}

constexpr std::optional<nanoseconds> retry_after_ms(std::string_view value) noexcept {
    return largest_in(value, [](std::string_view item, bool is_date) {
        return is_date ? std::nullopt : parse_amount<std::chrono::milliseconds>(item);
    });
}

}}} // namespace again::AGAIN_ABI::detail
