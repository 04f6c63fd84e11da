// The random numbers of calls that have no seed.
#pragma once

#include <again/detail/config.hpp>

#include <chrono>
#include <cstdint>

#ifndef _WIN32
#include <pthread.h>
#include <sys/random.h>
#endif

namespace again { inline namespace AGAIN_ABI { namespace detail {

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
