// What `random_source` is made of.
#pragma once

#include <again/detail/config.hpp>

#include <chrono>
#include <cstdint>

#ifndef _WIN32
#include <pthread.h>
#include <sys/random.h>
#endif

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// The upper half of the 128-bit product.
constexpr std::uint64_t multiply_high(std::uint64_t a, std::uint64_t b) noexcept {
#ifdef __SIZEOF_INT128__
    return static_cast<std::uint64_t>((static_cast<__uint128_t>(a) * b) >> 64);
#else
    constexpr std::uint64_t low = 0xffff'ffff;
    const std::uint64_t first = (a >> 32) * (b & low) + (((a & low) * (b & low)) >> 32);
    const std::uint64_t second = (a & low) * (b >> 32) + (first & low);
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
#endif
}

/// The state of this thread's random numbers; zero until they are first needed.
inline thread_local std::uint64_t thread_stream = 0;

/// A forked child seeds itself afresh, so that it never retries in step with its siblings.
AGAIN_NOINLINE inline void seed_thread_stream() noexcept {
    thread_stream = reinterpret_cast<std::uintptr_t>(&thread_stream);
#ifdef _WIN32
    thread_stream ^=
        static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count())
        << 20;
#else
    [[maybe_unused]] static const int registered =
        ::pthread_atfork(nullptr, nullptr, [] { thread_stream = 0; });
    [[maybe_unused]] const int failed = ::getentropy(&thread_stream, sizeof thread_stream);
#endif
}

}}} // namespace again::AGAIN_ABI::detail
