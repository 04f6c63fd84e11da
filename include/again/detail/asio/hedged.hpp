// Marks an operation for hedging.
#pragma once

#include <again/detail/duration.hpp>

#include <utility>

namespace again::inline AGAIN_ABI {

/// An operation that is safe to run twice at once. If an attempt has not finished after `delay`,
/// another copy starts, up to `copies` in all. The first success wins; the rest are cancelled.
template <class Operation>
struct hedged {
    hedged(Operation repeatable, duration after, int most = 2)
        : operation{std::move(repeatable)}, delay{after}, copies{most} {
        detail::require(delay.count() >= 0, "again: the hedge's delay must not be negative or NaN");
        detail::require(copies >= 1, "again: the hedge's copies must be at least 1");
    }

    Operation operation;
    nanoseconds delay;
    int copies;
};

namespace detail {

template <class>
inline constexpr bool is_hedged = false;
template <class Operation>
inline constexpr bool is_hedged<hedged<Operation>> = true;

} // namespace detail
} // namespace again::inline AGAIN_ABI
