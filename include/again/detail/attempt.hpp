// What an operation may ask about the attempt that it is making.
#pragma once

#include <again/detail/duration.hpp>
#include <again/options.hpp>
#include <again/verdict.hpp>

#include <optional>

namespace again::inline AGAIN_ABI {

struct attempt {
    /// From 1.
    int number = 1;
    /// The verdict on the attempt before; `success()` on the first.
    verdict previous = verdict::success();
#ifdef __cpp_lib_jthread
    std::stop_token stop{};
#endif
    /// The time that this attempt may take, if limited. Always positive.
    std::optional<nanoseconds> remaining{};
};

namespace detail {

/// `left` is what remains of the call's time.
inline attempt describe(const options& settings, int number, verdict previous,
                        nanoseconds left) noexcept {
    attempt result{.number = number, .previous = previous};
#ifdef __cpp_lib_jthread
    result.stop = settings.stop;
#endif
    if (const nanoseconds limit = shorter(settings.attempt_timeout, left);
        limit != nanoseconds::max()) {
        result.remaining = limit;
    }
    return result;
}

} // namespace detail
} // namespace again::inline AGAIN_ABI
