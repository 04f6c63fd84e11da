// What a backoff policy is.
#pragma once

#include <again/detail/duration.hpp>
#include <again/detail/random.hpp>

#include <concepts>

namespace again::inline AGAIN_ABI {

struct backoff_context {
    int retry;             ///< 1 for the first retry
    nanoseconds previous;  ///< the policy's own last delay; zero at first
    random_source& random; ///< the call's generator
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

/// Refers to any policy, so that `retry_state` need not be a template.
class backoff_ref {
public:
    template <backoff_policy Policy>
    explicit backoff_ref(const Policy& policy) noexcept
        : policy_{&policy}, call_{[](const void* erased, const backoff_context& context) {
              return delay_of(*static_cast<const Policy*>(erased), context);
          }} {}

    nanoseconds operator()(const backoff_context& context) const { return call_(policy_, context); }

private:
    const void* policy_;
    nanoseconds (*call_)(const void*, const backoff_context&);
};

} // namespace detail
} // namespace again::inline AGAIN_ABI
