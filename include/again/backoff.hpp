// What a backoff policy is, and the built-in ones. Below, e = min(cap, base * factor^(retry - 1)),
// and U[a, b] is a uniform draw. Each constructor throws std::invalid_argument for a wrong setting.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/random.hpp>
#include <again/verdict.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <utility>

namespace again { inline namespace AGAIN_ABI {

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

namespace detail {
inline constexpr verdict plain_retry = verdict::retry();
}

struct backoff_context {
    int retry;             ///< 1 for the first retry
    nanoseconds previous;  ///< the policy's own last delay; zero at first
    random_source& random; ///< the call's generator
    const again::verdict& verdict = detail::plain_retry; ///< on the attempt that has just failed
};

/// A policy keeps no state, so that calls and threads can share it.
template <class Policy>
concept backoff_policy = requires(const Policy& policy, const backoff_context& context) {
    { policy(context) } -> std::convertible_to<duration>;
};

namespace detail {

/// A policy's delay, with a negative or NaN one made zero.
template <backoff_policy Policy>
nanoseconds delay_of(const Policy& policy, const backoff_context& context) {
    return longer(duration{policy(context)}, {});
}

/// How far one call has come through its policy's delays.
struct backoff_position {
    template <class Policy>
    AGAIN_INLINE nanoseconds advance(const Policy& policy, random_source& random,
                                     const verdict& said) {
        if (retry < std::numeric_limits<int>::max()) [[likely]] {
            ++retry;
        }
        return previous = policy(backoff_context{retry, previous, random, said});
    }

    int retry = 0;
    nanoseconds previous{};
};

/// The settings that every growing policy has.
struct bounds {
    constexpr bounds(duration first, duration largest) : base{first}, cap{largest} {
        require(base.count() > 0, "again: the backoff's base must be positive");
        require(cap >= base, "again: the backoff's cap must be at least its base");
    }

    nanoseconds base;
    nanoseconds cap;
};

} // namespace detail

/// Always the same delay.
class fixed {
public:
    constexpr explicit fixed(duration delay) : delay_{delay} {
        detail::require(delay.count() >= 0,
                        "again: the backoff's delay must not be negative or NaN");
    }

    constexpr nanoseconds operator()(const backoff_context& /*context*/) const noexcept {
        return delay_;
    }

private:
    nanoseconds delay_;
};

/// min(cap, base * retry)
class linear {
public:
    constexpr linear(duration base, duration cap) : bounds_{base, cap} {}

    constexpr nanoseconds operator()(const backoff_context& context) const noexcept {
        const auto [base, cap] = bounds_;
        return context.retry > cap / base ? cap : base * context.retry;
    }

private:
    detail::bounds bounds_;
};

/// e. Clients that failed together retry together: prefer a jitter where there are several.
class exponential {
public:
    constexpr exponential(duration base, duration cap, double factor = 2)
        : bounds_{base, cap}, factor_{factor} {
        detail::require(factor >= 1, "again: the backoff's factor must be at least 1");
    }

    constexpr nanoseconds operator()(const backoff_context& context) const noexcept {
        const auto [base, cap] = bounds_;
        const auto power = static_cast<unsigned>(context.retry) - 1;
        if (factor_ != 2) [[unlikely]] {
            return detail::shorter(cap, detail::scale(base, factor_, context.retry - 1));
        }
        const bool below_cap = power < 63 && base.count() <= cap.count() >> power;
        return below_cap ? nanoseconds{base.count() << power} : cap;
    }

private:
    detail::bounds bounds_;
    double factor_;
};

/// U[0, e]. The usual choice: it spreads a crowd the widest.
class full_jitter {
public:
    constexpr full_jitter(duration base, duration cap, double factor = 2)
        : envelope_{base, cap, factor} {}

    nanoseconds operator()(const backoff_context& context) const noexcept {
        return context.random.between({}, envelope_(context));
    }

private:
    exponential envelope_;
};

/// U[e / 2, e]
class equal_jitter {
public:
    constexpr equal_jitter(duration base, duration cap, double factor = 2)
        : envelope_{base, cap, factor} {}

    nanoseconds operator()(const backoff_context& context) const noexcept {
        const nanoseconds envelope = envelope_(context);
        return context.random.between(envelope - envelope / 2, envelope);
    }

private:
    exponential envelope_;
};

/// min(cap, U[base, 3 * previous]), with previous starting at base.
class decorrelated_jitter {
public:
    constexpr decorrelated_jitter(duration base, duration cap) : bounds_{base, cap} {}

    nanoseconds operator()(const backoff_context& context) const noexcept {
        const nanoseconds previous = detail::longer(context.previous, bounds_.base);
        const nanoseconds tripled = detail::add(previous, detail::add(previous, previous));
        return detail::shorter(bounds_.cap, context.random.between(bounds_.base, tripled));
    }

private:
    detail::bounds bounds_;
};

/// min(cap - amount, base * 2^(retry - 1)) + U[0, amount], so the jitter survives at the cap.
class additive_jitter {
public:
    constexpr additive_jitter(duration base, duration cap, duration amount)
        : envelope_{base, cap}, cap_{cap}, amount_{amount} {
        detail::require(amount.count() >= 0 && amount <= cap,
                        "again: the backoff's amount must be from zero to its cap");
    }

    nanoseconds operator()(const backoff_context& context) const noexcept {
        return detail::shorter(cap_ - amount_, envelope_(context)) +
               context.random.between({}, amount_);
    }

private:
    exponential envelope_;
    nanoseconds cap_;
    nanoseconds amount_;
};

/// U[(1 - ratio) * d, d], where d is another policy's delay.
template <backoff_policy Policy>
class jittered {
public:
    constexpr jittered(Policy policy, double ratio) : policy_{std::move(policy)}, ratio_{ratio} {
        detail::require(ratio >= 0 && ratio <= 1, "again: the backoff's ratio must be from 0 to 1");
    }

    nanoseconds operator()(const backoff_context& context) const {
        const nanoseconds delay = detail::delay_of(policy_, context);
        return context.random.between(delay - detail::shorter(delay, detail::scale(delay, ratio_)),
                                      delay);
    }

private:
    Policy policy_;
    double ratio_;
};

/// Holds any policy, for one chosen at run time.
class any_backoff {
public:
    template <class Policy>
        requires(!std::same_as<Policy, any_backoff> && backoff_policy<Policy>)
    any_backoff(Policy policy)
        : policy_{[policy = std::move(policy)](const backoff_context& context) {
              return detail::delay_of(policy, context);
          }} {}

    nanoseconds operator()(const backoff_context& context) const { return policy_(context); }

private:
    std::function<nanoseconds(const backoff_context&)> policy_;
};

/// Only the numbers, for code that keeps its own loop and limits. Not thread-safe.
class delays {
public:
    explicit delays(any_backoff policy, std::optional<std::uint64_t> seed = {})
        : policy_{std::move(policy)}, random_{seed} {}

    /// The policy sees `said` as its context's verdict.
    [[nodiscard]] nanoseconds next(const verdict& said = detail::plain_retry) {
        return position_.advance(policy_, random_, said);
    }

    void reset() noexcept { position_ = {}; }

private:
    any_backoff policy_;
    random_source random_;
    detail::backoff_position position_;
};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
