// What a classifier says about one attempt.
#pragma once

#include <again/core/duration.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

namespace again::inline AGAIN_ABI {

enum class verdict_kind : std::uint8_t { success, fail, retry, retry_now, timed_out, throttled };

class verdict {
public:
    /// Done. Said of an exception, it means "not mine".
    static constexpr verdict success() noexcept { return verdict{verdict_kind::success}; }
    /// A permanent failure: trying again cannot help, or is not safe.
    static constexpr verdict fail() noexcept { return verdict{verdict_kind::fail}; }
    /// Try again after the backoff.
    static constexpr verdict retry() noexcept { return verdict{verdict_kind::retry}; }
    /// Try again at once, without advancing the backoff. A second in a row waits like any retry.
    static constexpr verdict retry_now() noexcept { return verdict{verdict_kind::retry_now}; }
    /// Try again, no sooner than the server asked.
    static constexpr verdict retry_after(duration hint) noexcept {
        return verdict{verdict_kind::retry, detail::longer(hint, {})};
    }
    /// A retry that tells guards that the server did not answer in time.
    static constexpr verdict timed_out() noexcept { return verdict{verdict_kind::timed_out}; }
    /// A retry that tells guards that the server asked for less traffic.
    static constexpr verdict throttled() noexcept { return verdict{verdict_kind::throttled}; }
    static constexpr verdict throttled(duration hint) noexcept {
        return verdict{verdict_kind::throttled, detail::longer(hint, {})};
    }

    [[nodiscard]] constexpr verdict_kind kind() const noexcept { return kind_; }
    [[nodiscard]] constexpr bool is_success() const noexcept {
        return kind_ == verdict_kind::success;
    }
    /// True for every kind of retry.
    [[nodiscard]] constexpr bool is_retry() const noexcept { return kind_ >= verdict_kind::retry; }
    [[nodiscard]] constexpr std::optional<nanoseconds> hint() const noexcept {
        return hint_ == no_hint ? std::nullopt : std::optional{hint_};
    }

    friend constexpr bool operator==(const verdict&, const verdict&) = default;

private:
    static constexpr nanoseconds no_hint{-1};

    constexpr explicit verdict(verdict_kind kind, nanoseconds hint = no_hint) noexcept
        : kind_{kind}, hint_{hint} {}

    verdict_kind kind_;
    nanoseconds hint_;
};

constexpr std::string_view to_string(verdict_kind kind) noexcept {
    switch (kind) {
    case verdict_kind::success: return "success";
    case verdict_kind::fail: return "fail";
    case verdict_kind::retry: return "retry";
    case verdict_kind::retry_now: return "retry_now";
    case verdict_kind::timed_out: return "timed_out";
    case verdict_kind::throttled: return "throttled";
    }
    return "unknown";
}

} // namespace again::inline AGAIN_ABI
