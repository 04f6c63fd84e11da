// The generator behind all jitter.
#pragma once

#include <again/core/duration.hpp>
#include <again/core/scale.hpp>

#include <cstdint>
#include <optional>

#ifndef _WIN32
#include <unistd.h>
#endif

namespace again::inline AGAIN_ABI {

/// One call's random numbers (SplitMix64). The standard distributions are not used because their
/// results differ between standard libraries. Not for cryptography.
class random_source {
public:
    /// Without a seed, seeds itself at the first draw.
    constexpr explicit random_source(std::optional<std::uint64_t> seed = {}) noexcept
        : state_{seed.value_or(0)}, seeded_{seed.has_value()} {}

    /// A uniform draw between two durations, both included, given in either order.
    nanoseconds between(duration a, duration b) noexcept {
        const auto low = static_cast<std::uint64_t>(detail::shorter(a, b).count());
        const std::uint64_t values =
            static_cast<std::uint64_t>(detail::longer(a, b).count()) - low + 1;
        const std::uint64_t offset = values == 0 ? next() : detail::multiply_high(next(), values);
        return nanoseconds{static_cast<std::int64_t>(low + offset)};
    }

private:
    static constexpr std::uint64_t mix(std::uint64_t bits) noexcept {
        bits = (bits ^ (bits >> 30)) * 0xbf58'476d'1ce4'e5b9;
        bits = (bits ^ (bits >> 27)) * 0x94d0'49bb'1331'11eb;
        return bits ^ (bits >> 31);
    }

    std::uint64_t next() noexcept {
        if (!seeded_) [[unlikely]] {
            seed();
        }
        state_ += 0x9e37'79b9'7f4a'7c15;
        return mix(state_);
    }

    // The time separates calls and machines, the address separates threads, and the process id
    // separates forked children. std::random_device would take microseconds.
    AGAIN_NOINLINE void seed() noexcept {
        const auto ticks = std::chrono::steady_clock::now().time_since_epoch().count();
        state_ =
            mix(mix(static_cast<std::uint64_t>(ticks)) ^ reinterpret_cast<std::uintptr_t>(this));
#ifndef _WIN32
        state_ ^= static_cast<std::uint64_t>(::getpid());
#endif
        seeded_ = true;
    }

    std::uint64_t state_;
    bool seeded_;
};

} // namespace again::inline AGAIN_ABI
