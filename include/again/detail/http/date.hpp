// HTTP dates (RFC 9110, section 5.6.7), as servers really write them.
#pragma once

#include <again/detail/http/scanner.hpp>

#include <array>
#include <chrono>
#include <optional>
#include <string_view>

namespace again { inline namespace AGAIN_ABI { namespace detail {

inline constexpr std::array<std::string_view, 7> weekday_names{
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
inline constexpr std::array<std::string_view, 12> month_names{
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};

/// The position, from 1, of the name that `word` spells or abbreviates; 0 if none.
template <std::size_t Count>
constexpr unsigned position_in(const std::array<std::string_view, Count>& names,
                               std::string_view word) noexcept {
    if (word.size() < 3) {
        return 0;
    }
    const char first = to_lower(word[0]);
    const char last = to_lower(word[2]);
    for (unsigned index = 0; index < Count; ++index) {
        const std::string_view name = names[index];
        if (name[0] == first && name[2] == last &&
            same_letters(word, name.substr(0, word.size()))) {
            return index + 1;
        }
    }
    return 0;
}

/// A field of up to four digits; -1 if there is none.
constexpr int field_value(std::string_view digits) noexcept {
    if (digits.empty() || digits.size() > 4) {
        return -1;
    }
    int value = 0;
    for (const char digit : digits) {
        value = value * 10 + (digit - '0');
    }
    return value;
}

/// `08:49:37` in seconds; -1 if it is not a time. Second 60 is a leap second.
constexpr int scan_time(scanner& text) noexcept {
    const int hour = field_value(text.digits());
    const int minute = text.skip(':') ? field_value(text.digits()) : -1;
    const int second = text.skip(':') ? field_value(text.digits()) : -1;
    const bool valid =
        hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second <= 60;
    return valid ? (hour * 60 + minute) * 60 + second : -1;
}

/// Nothing, `GMT`, `UTC`, `+0000`, `GMT-05:00` and the like, which must end the text.
constexpr std::optional<std::chrono::minutes> scan_zone(scanner& text) noexcept {
    const std::string_view name = text.word();
    if (!name.empty() && !same_letters(name, "gmt") && !same_letters(name, "utc") &&
        !same_letters(name, "ut") && !same_letters(name, "z")) {
        return std::nullopt;
    }
    if (text.rest.empty()) {
        return std::chrono::minutes{0};
    }
    text.skip_spaces();
    const bool west = text.skip('-');
    const std::string_view hours = west || text.skip('+') ? text.digits() : "";
    const bool colon = text.skip(':');
    const std::string_view minutes = colon ? text.digits() : hours.substr(hours.size() / 2);
    if (hours.size() != (colon ? 2 : 4) || minutes.size() != 2 || !text.rest.empty()) {
        return std::nullopt;
    }
    const std::chrono::minutes offset{field_value(hours.substr(0, 2)) * 60 + field_value(minutes)};
    return west ? -offset : offset;
}

/// A two-digit year is the latest such year that is at most 50 years ahead.
constexpr int full_year(int two_digits, std::chrono::sys_seconds now) noexcept {
    const int latest =
        int{std::chrono::year_month_day{std::chrono::floor<std::chrono::days>(now)}.year()} + 50;
    return latest - (latest - two_digits) % 100;
}

/// Takes `06 Nov 1994 08:49:37 GMT`, `06-Nov-94 08:49:37 GMT` and `Sun Nov  6 08:49:37 1994`,
/// already trimmed and cut from any weekday before a comma. A weekday is not checked against the
/// date.
constexpr std::optional<std::chrono::sys_seconds>
parse_date(std::string_view value, std::chrono::sys_seconds now) noexcept {
    scanner text{value};
    const auto then = [&text](auto field) {
        text.skip_spaces();
        return field;
    };
    std::string_view word = text.word();
    if (position_in(weekday_names, word) != 0) {
        text.skip_spaces();
        word = text.word();
    }
    text.skip_spaces();
    const int day = then(field_value(text.digits()));
    std::string_view year;
    int time = 0;
    if (word.empty()) {
        text.skip('-');
        word = then(text.word());
        text.skip('-');
        year = then(text.digits());
        time = then(scan_time(text));
    } else {
        time = then(scan_time(text));
        year = then(text.digits());
    }
    const std::optional<std::chrono::minutes> offset = scan_zone(text);
    if (!offset || time < 0 || day < 1 || day > 31 || (year.size() != 4 && year.size() != 2)) {
        return std::nullopt;
    }
    const std::chrono::year_month_day date{
        std::chrono::year{year.size() == 4 ? field_value(year) : full_year(field_value(year), now)},
        std::chrono::month{position_in(month_names, word)},
        std::chrono::day{static_cast<unsigned>(day)}};
    if (!date.ok()) {
        return std::nullopt;
    }
    return std::chrono::sys_seconds{std::chrono::sys_days{date}} + std::chrono::seconds{time} -
           *offset;
}

}}} // namespace again::AGAIN_ABI::detail
