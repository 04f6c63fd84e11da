// How a driver takes a `retrier` apart, without including it.
#pragma once

#include <again/backoff.hpp>
#include <again/options.hpp>
#include <type_traits>

namespace again { inline namespace AGAIN_ABI { namespace detail {

template <class T>
inline constexpr bool is_retrier = false;

template <class T>
concept retrier_like = is_retrier<std::remove_cvref_t<T>>;

/// Serves as the retrier's backoff. The other parts are valid for as long as it or a copy lives.
template <class Retrier>
struct retrier_parts {
    nanoseconds operator()(const backoff_context& context) const {
        return whole.policy_->backoff(context);
    }
    [[nodiscard]] const auto& classifier() const noexcept { return whole.policy_->classifier; }
    [[nodiscard]] const options& settings() const noexcept {
        return whole.policy_->limits.settings;
    }

    Retrier whole;
};

}}} // namespace again::AGAIN_ABI::detail
