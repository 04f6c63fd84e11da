// Reads header values as ASCII, whatever the locale.
#pragma once

#include <again/detail/config.hpp>

#include <cstddef>
#include <string_view>

namespace again { inline namespace AGAIN_ABI { namespace detail {

constexpr bool is_digit(char letter) noexcept { return letter >= '0' && letter <= '9'; }
constexpr bool is_space(char letter) noexcept {
    return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
}
constexpr char to_lower(char letter) noexcept {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}
constexpr bool is_letter(char letter) noexcept {
    return to_lower(letter) >= 'a' && to_lower(letter) <= 'z';
}

AGAIN_INLINE constexpr bool same_letters(std::string_view a, std::string_view b) noexcept {
    if (a.size() != b.size()) {
        return false;
    }
    if (a == b) { // Far quicker, and the usual case.
        return true;
    }
    for (std::size_t index = 0; index < a.size(); ++index) {
        if (to_lower(a[index]) != to_lower(b[index])) {
            return false;
        }
    }
    return true;
}

AGAIN_INLINE constexpr std::string_view trimmed(std::string_view text) noexcept {
    while (!text.empty() && is_space(text.front())) {
        text.remove_prefix(1);
    }
    while (!text.empty() && is_space(text.back())) {
        text.remove_suffix(1);
    }
    return text;
}

/// Each function consumes what it matches from the front of `rest`.
struct scanner {
    template <bool (*Matches)(char) noexcept>
    constexpr std::string_view run_of() noexcept {
        std::size_t size = 0;
        while (size < rest.size() && Matches(rest[size])) {
            ++size;
        }
        const std::string_view run = rest.substr(0, size);
        rest.remove_prefix(size);
        return run;
    }

    constexpr std::string_view digits() noexcept { return run_of<is_digit>(); }
    constexpr std::string_view word() noexcept { return run_of<is_letter>(); }
    constexpr void skip_spaces() noexcept { run_of<is_space>(); }

    constexpr bool skip(char wanted) noexcept {
        const bool found = !rest.empty() && rest.front() == wanted;
        rest.remove_prefix(found ? 1 : 0);
        return found;
    }

    /// Up to the next comma, trimmed.
    constexpr std::string_view list_item() noexcept {
        const std::string_view item = rest.substr(0, rest.find(','));
        rest.remove_prefix(item.size());
        skip(',');
        return trimmed(item);
    }

    std::string_view rest;
};

}}} // namespace again::AGAIN_ABI::detail
