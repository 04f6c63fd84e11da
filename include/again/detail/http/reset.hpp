// The many ways in which servers say when a quota is whole again.
#pragma once

#include <again/detail/http/retry_after.hpp>

#include <chrono>
#include <optional>
#include <string_view>

namespace again { inline namespace AGAIN_ABI { namespace detail {

constexpr bool is_numeral(char letter) noexcept { return is_digit(letter) || letter == '.'; }

/// `6m0s`, `2m59.56s` or `12ms`.
constexpr std::optional<nanoseconds> parse_span(std::string_view value) noexcept {
    using namespace std::chrono;
    std::optional<nanoseconds> total;
    for (scanner text{value}; !text.rest.empty();) {
        const std::string_view count = text.run_of<is_numeral>();
        const std::string_view unit = text.word();
        std::optional<nanoseconds> part;
        if (same_letters(unit, "s")) {
            part = parse_amount<seconds>(count);
        } else if (same_letters(unit, "ms")) {
            part = parse_amount<milliseconds>(count);
        } else if (same_letters(unit, "m")) {
            part = parse_amount<minutes>(count);
        } else if (same_letters(unit, "h")) {
            part = parse_amount<hours>(count);
        }
        if (!part) {
            return std::nullopt;
        }
        total = add(total.value_or(nanoseconds{}), *part);
    }
    return total;
}

/// RFC 3339, with or without seconds, as the time since 1970.
constexpr std::optional<nanoseconds> parse_timestamp(std::string_view value) noexcept {
    using namespace std::chrono;
    scanner text{value};
    const auto field_after = [&text](char separator) {
        return text.skip(separator) ? field_value(text.digits()) : -1;
    };
    const int year_number = field_value(text.digits());
    const int month_number = field_after('-');
    const int day_number = field_after('-');
    const int hour =
        text.skip('T') || text.skip('t') || text.skip(' ') ? field_value(text.digits()) : -1;
    const int minute = field_after(':');
    const auto second =
        text.skip(':') ? parse_amount<seconds>(text.run_of<is_numeral>()) : nanoseconds{};
    const std::optional<minutes> offset = scan_zone(text);
    const year_month_day date{year{year_number},
                              month{static_cast<unsigned>(std::min(month_number, 13))},
                              day{static_cast<unsigned>(std::min(day_number, 32))}};
    if (year_number < 1971 || !date.ok() || hour < 0 || hour > 23 || minute < 0 || minute > 59 ||
        !second || *second >= seconds{61} || !offset) {
        return std::nullopt;
    }
    return add(saturate(sys_days{date}.time_since_epoch() + minutes{hour * 60 + minute} - *offset),
               *second);
}

constexpr std::optional<span_or_instant> parse_reset(std::string_view value) noexcept {
    if (const auto number = parse_number(value)) {
        return number;
    }
    if (const auto span = parse_span(value)) {
        return span_or_instant{*span, false};
    }
    const auto instant = parse_timestamp(value);
    return instant ? std::optional{span_or_instant{*instant, true}} : std::nullopt;
}

}}} // namespace again::AGAIN_ABI::detail
