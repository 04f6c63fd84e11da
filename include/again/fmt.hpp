// fmt formatters for the library's types, and an observer that logs one line per retry.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/event.hpp>

#include <fmt/format.h>

#include <cstdio>
#include <exception>
#include <functional>
#include <string>
#include <string_view>

namespace again::inline AGAIN_ABI::detail {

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

inline void append(fmt::memory_buffer& line, verdict said) {
    append(line, to_string(said.kind()));
    if (const auto hint = said.hint()) {
        append(line, " after ");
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
        field(" verdict=", to_string(happened.verdict.kind()));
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

} // namespace again::inline AGAIN_ABI::detail

template <>
struct fmt::formatter<again::duration> : again::detail::text_formatter<again::duration> {};
template <>
struct fmt::formatter<again::verdict> : again::detail::text_formatter<again::verdict> {};
template <>
struct fmt::formatter<again::stop_reason> : again::detail::text_formatter<again::stop_reason> {};
template <>
struct fmt::formatter<again::event> : again::detail::text_formatter<again::event> {};

namespace again::inline AGAIN_ABI {

/// For `logger::describe`: the exception's `what()`, or the value if it is one of `Values`.
template <class... Values>
std::string failure_text(const event& happened) {
#ifdef __cpp_exceptions
    if (const std::exception_ptr thrown = happened.exception()) {
        try {
            std::rethrow_exception(thrown);
        } catch (const std::exception& error) {
            return error.what();
        } catch (...) {
            return "an exception not derived from std::exception";
        }
    }
#endif
    std::string text;
    [[maybe_unused]] const auto take = [&](const auto* value) {
        if (value != nullptr) {
            text = fmt::format("{}", *value);
        }
    };
    (take(happened.template value<Values>()), ...);
    return text;
}

/// An observer that writes a line for each retry and for the end of a call, unless the call
/// succeeded at its first attempt:
///
///     fetch: attempt=2 verdict=throttled delay=1.08s elapsed=310.5ms hint=1s
struct logger {
    /// Starts each line.
    std::string name = "again";
    /// Adds text about a failure, quoted and escaped. There is none by default, since values and
    /// exception messages often hold URLs and tokens.
    std::function<std::string(const event&)> describe{};
    /// Takes each line, with no newline. By default, lines go to standard error.
    std::function<void(std::string_view)> sink{};

    void operator()(const event& happened) const {
        const bool succeeded = happened.reason == stop_reason::succeeded;
        if (succeeded && happened.attempt == 1) {
            return;
        }
        fmt::memory_buffer line;
        append_name(line);
        detail::append(line, happened);
        if (const std::string text = describe && !succeeded ? describe(happened) : "";
            !text.empty()) {
            fmt::format_to(fmt::appender{line}, " failure={:?}", text);
        }
        if (sink) {
            sink({line.data(), line.size()});
        } else {
            line.push_back('\n'); // One write, so that threads' lines do not interleave.
            std::fwrite(line.data(), 1, line.size(), stderr);
        }
    }

private:
    void append_name(fmt::memory_buffer& line) const {
        bool printable = true;
        for (const char letter : name) {
            printable = printable && letter >= ' ' && letter <= '~';
        }
        detail::append(line, printable ? std::string_view{name} : fmt::format("{:?}", name));
        detail::append(line, ": ");
    }
};

} // namespace again::inline AGAIN_ABI

#include <again/detail/epilogue.hpp>
