// The library's types as text.
#pragma once

#include <again/options.hpp>

#include <cstdint>
#include <string_view>

#include <fmt/format.h>

namespace again { inline namespace AGAIN_ABI { namespace detail {

inline void append(fmt::memory_buffer& line, std::string_view text) {
    line.append(text.data(), text.data() + text.size());
}

/// Appends a time as "850us", "12.5ms" or "3.25s", cut to three decimals.
inline void append(fmt::memory_buffer& line, nanoseconds time) {
    auto thousandths = static_cast<std::uint64_t>(time.count());
    if (time.count() < 0) {
        line.push_back('-');
        thousandths = 0 - thousandths;
    }
    std::string_view unit = "us";
    if (thousandths >= 1'000'000'000 || thousandths == 0) {
        unit = "s";
        thousandths /= 1'000'000;
    } else if (thousandths >= 1'000'000) {
        unit = "ms";
        thousandths /= 1'000;
    }
    append(line, fmt::format_int{thousandths / 1000}.c_str());
    if (thousandths % 1000 != 0) {
        const fmt::format_int padded{1000 + thousandths % 1000};
        const std::string_view decimals{padded.data() + 1, 3};
        line.push_back('.');
        append(line, decimals.substr(0, decimals.find_last_not_of('0') + 1));
    }
    append(line, unit);
}

inline void append(fmt::memory_buffer& line, stop_reason reason) {
    append(line, to_string(reason));
}

/// The kind implies the health, except where a failure is not retried.
inline void append_kind(fmt::memory_buffer& line, verdict said) {
    append(line, to_string(said.kind()));
    if (!said.is_retry() && said.health() != server_health::healthy) {
        append(line, " health=");
        append(line, to_string(said.health()));
    }
}

inline void append(fmt::memory_buffer& line, verdict said) {
    append_kind(line, said);
    if (const auto hint = said.hint()) {
        append(line, said.is_retry() ? " after " : " hint=");
        append(line, *hint);
    }
}

inline void append(fmt::memory_buffer& line, const event& happened) {
    const auto field = [&](std::string_view label, const auto& value) {
        append(line, label);
        append(line, value);
    };
    field("attempt=", fmt::format_int{happened.attempt}.c_str());
    if (happened.attempt > 0) {
        append(line, " verdict=");
        append_kind(line, happened.verdict);
    }
    if (happened.reason) {
        field(" reason=", *happened.reason);
    } else {
        field(" delay=", happened.delay);
    }
    field(" elapsed=", happened.elapsed);
    if (happened.hint) {
        field(" hint=", *happened.hint);
    }
}

/// Formats as text, so that width and alignment work.
template <class T>
struct text_formatter : fmt::formatter<fmt::string_view> {
    template <class Context>
    auto format(const T& value, Context& context) const {
        fmt::memory_buffer text;
        append(text, value);
        return fmt::formatter<fmt::string_view>::format({text.data(), text.size()}, context);
    }
};

}}} // namespace again::AGAIN_ABI::detail
