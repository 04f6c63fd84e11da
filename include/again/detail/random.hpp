// The generator behind all jitter.
#pragma once

#include <again/detail/duration.hpp>
#include <again/detail/scale.hpp>

#include <cstdint>
#include <optional>

#ifndef _WIN32
#include <pthread.h>
#include <sys/random.h>
#endif

namespace again::inline AGAIN_ABI {
namespace detail {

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

} // namespace detail

/// Random numbers (SplitMix64). The standard distributions are not used because their results
/// differ between standard libraries. Not for cryptography.
class random_source {
public:
    /// Without a seed, it draws from a stream of the calling thread's.
    constexpr explicit random_source(std::optional<std::uint64_t> seed = {}) noexcept
        : seeded_{seed} {}

    /// A uniform draw between two durations, both included, given in either order.
    nanoseconds between(duration a, duration b) noexcept {
        const auto low = static_cast<std::uint64_t>(detail::shorter(a, b).count());
        const std::uint64_t values =
            static_cast<std::uint64_t>(detail::longer(a, b).count()) - low + 1;
        const std::uint64_t offset = values == 0 ? next() : detail::multiply_high(next(), values);
        return nanoseconds{static_cast<std::int64_t>(low + offset)};
    }

private:
    std::uint64_t next() noexcept {
        if (!seeded_ && detail::thread_stream == 0) [[unlikely]] {
            detail::seed_thread_stream();
        }
        std::uint64_t bits = (seeded_ ? *seeded_ : detail::thread_stream) += 0x9e37'79b9'7f4a'7c15;
        bits = (bits ^ (bits >> 30)) * 0xbf58'476d'1ce4'e5b9;
        bits = (bits ^ (bits >> 27)) * 0x94d0'49bb'1331'11eb;
        return bits ^ (bits >> 31);
    }

    std::optional<std::uint64_t> seeded_;
};

} // namespace again::inline AGAIN_ABI
