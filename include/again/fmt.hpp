// fmt formatters for the library's types, and an observer that logs one line per retry.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/fmt/text.hpp>

#include <fmt/format.h>

#include <cstdio>
#include <exception>
#include <functional>
#include <string>
#include <string_view>

template <>
struct fmt::formatter<again::duration> : again::detail::text_formatter<again::duration> {};
template <>
struct fmt::formatter<again::verdict> : again::detail::text_formatter<again::verdict> {};
template <>
struct fmt::formatter<again::stop_reason> : again::detail::text_formatter<again::stop_reason> {};
template <>
struct fmt::formatter<again::event> : again::detail::text_formatter<again::event> {};

namespace again { inline namespace AGAIN_ABI {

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

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
