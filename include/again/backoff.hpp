// The built-in backoff policies. Below, e = min(cap, base * factor^(retry - 1)), and U[a, b] is a
// uniform draw. Each constructor throws std::invalid_argument for a wrong setting.
#pragma once

#include <again/detail/backoff_policy.hpp>
#include <again/detail/scale.hpp>

#include <concepts>
#include <functional>
#include <utility>

namespace again::inline AGAIN_ABI {
namespace detail {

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
        return context.retry > bounds_.cap / bounds_.base ? bounds_.cap
                                                          : bounds_.base * context.retry;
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
        return power < 63 && base.count() <= cap.count() >> power
                   ? nanoseconds{base.count() << power}
                   : cap;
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
        return context.random.between(delay - detail::scale(delay, ratio_), delay);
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

} // namespace again::inline AGAIN_ABI
