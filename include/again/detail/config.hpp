// What differs between builds: exceptions, <stop_token>, and how a fault is raised.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <version>

// Everything lives in an inline namespace named after the two settings that change our types and
// code, so that translation units built differently never share a symbol.
#if defined(__cpp_exceptions) && defined(__cpp_lib_jthread)
#define AGAIN_ABI v0
#elif defined(__cpp_exceptions)
#define AGAIN_ABI v0_no_stop
#elif defined(__cpp_lib_jthread)
#define AGAIN_ABI v0_no_exceptions
#else
#define AGAIN_ABI v0_no_exceptions_no_stop
#endif

// These put a first attempt in the caller's code, and keep the handling of failures out of it.
#if __has_cpp_attribute(gnu::always_inline) && __has_cpp_attribute(gnu::noinline)
#define AGAIN_INLINE [[gnu::always_inline]] inline
#define AGAIN_NOINLINE [[gnu::noinline]]
#else
#define AGAIN_INLINE inline
#define AGAIN_NOINLINE
#endif

namespace again { inline namespace AGAIN_ABI { namespace detail {

template <class...>
inline constexpr bool never = false;

/// A base for what is neither copied nor moved.
struct pinned {
    pinned() = default;
    pinned(const pinned&) = delete;
    pinned& operator=(const pinned&) = delete;
};

/// Tells the optimizer what it cannot see.
AGAIN_INLINE void assume([[maybe_unused]] bool holds) noexcept {
#ifdef __GNUC__
    if (!holds) {
        __builtin_unreachable();
    }
#endif
}

/// Throws an `Error`. Without exceptions, prints its message and aborts.
template <class Error, class... Args>
[[noreturn]] AGAIN_NOINLINE void raise(Args... args) { // NOLINT(performance-*): kept in registers
#ifdef __cpp_exceptions
    throw Error(args...);
#else
    std::fprintf(stderr, "%s\n", Error(args...).what());
    std::abort();
#endif
}

/// Rejects a wrong setting. The message names it.
constexpr void require(bool valid, const char* message) {
    if (!valid) {
        raise<std::invalid_argument>(message);
    }
}

/// Calls a user's logging hook, dropping any `std::exception`: logging must never lose a result or
/// repeat a side effect.
template <class Hook, class... Args>
void notify(const Hook& hook, const Args&... args) {
#ifdef __cpp_exceptions
    try {
        hook(args...);
    } catch (const std::exception&) {
        return;
    }
#else
    hook(args...);
#endif
}

}}} // namespace again::AGAIN_ABI::detail
