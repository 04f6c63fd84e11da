// What a classifier says about one attempt, and why a call ended.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/clock.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace again { inline namespace AGAIN_ABI {

/// What a call should do.
enum class verdict_kind : std::uint8_t {
    success,
    fail,
    unavailable,
    retry,
    retry_now,
    timed_out,
    throttled
};

/// What an attempt showed of the server.
enum class server_health : std::uint8_t { healthy, failing, slow, throttling };

namespace detail {
struct amend;
}

/// A decision, which the call obeys, and evidence, which guards read. It fits in two registers.
class verdict {
    using is = verdict_kind;
    using enum server_health;

public:
    /// Done. Said of an exception, it means "not mine".
    static constexpr verdict success() noexcept { return {is::success, healthy}; }
    /// A permanent failure, from a server that works.
    static constexpr verdict fail() noexcept { return {is::fail, healthy}; }
    /// Nothing was done and a retry cannot help, but another stage of a `fallback` may.
    static constexpr verdict unavailable() noexcept { return {is::unavailable, healthy}; }
    /// Try again after the backoff.
    static constexpr verdict retry() noexcept { return {is::retry, failing}; }
    /// Try again at once, without advancing the backoff. A second in a row waits like any retry.
    static constexpr verdict retry_now() noexcept { return {is::retry_now, healthy}; }
    /// Try again, no sooner than the server asked.
    static constexpr verdict retry_after(duration hint) noexcept { return retry().hinting(hint); }
    /// A retry that tells guards that the server did not answer in time.
    static constexpr verdict timed_out() noexcept { return {is::timed_out, slow}; }
    /// A retry that tells guards that the server asked for less traffic.
    static constexpr verdict throttled() noexcept { return {is::throttled, throttling}; }
    static constexpr verdict throttled(duration hint) noexcept { return throttled().hinting(hint); }

    /// The same evidence, but a failure is permanent: for work that may have been done.
    [[nodiscard]] constexpr verdict without_retry() const noexcept {
        return {is_success() ? is::success : is::fail, health(), hint_};
    }

    [[nodiscard]] constexpr verdict_kind kind() const noexcept {
        return static_cast<is>(code_ & 0xff);
    }
    [[nodiscard]] constexpr bool is_success() const noexcept { return kind() == is::success; }
    /// True for every kind of retry.
    [[nodiscard]] constexpr bool is_retry() const noexcept { return kind() >= is::retry; }
    [[nodiscard]] constexpr server_health health() const noexcept {
        return static_cast<server_health>(code_ >> 8 & 0xff);
    }
    [[nodiscard]] constexpr std::optional<nanoseconds> hint() const noexcept {
        return hint_ == no_hint ? std::nullopt : std::optional{hint_};
    }

    /// Compares decisions: the kind, and a retry's hint.
    friend constexpr bool operator==(verdict a, verdict b) noexcept {
        return a.kind() == b.kind() && (!a.is_retry() || a.hint_ == b.hint_);
    }

private:
    friend detail::amend;
    static constexpr nanoseconds no_hint{-1};
    static constexpr std::uint32_t last = 1U << 16;

    constexpr verdict(verdict_kind kind, server_health health, nanoseconds hint = no_hint) noexcept
        : code_{static_cast<unsigned>(kind) | static_cast<unsigned>(health) << 8}, hint_{hint} {}

    [[nodiscard]] constexpr verdict hinting(nanoseconds hint) const noexcept {
        return {kind(), health(), detail::longer(hint, {})};
    }

    std::uint32_t code_; // kind, health and flags: g++ builds separate bytes slowly
    nanoseconds hint_;
};

/// What the library adds to a classifier's verdict.
struct detail::amend {
    /// A plain failure of an attempt that ran out of time becomes a timeout. The decision stands.
    static constexpr verdict as_timeout(verdict said) noexcept {
        if (said.health() == server_health::failing && !said.hint()) {
            said.code_ =
                (said.code_ & verdict::last) |
                (said.is_retry() ? verdict::timed_out() : verdict::timed_out().without_retry())
                    .code_;
        }
        return said;
    }

    /// A retry for which no attempts are left.
    static constexpr verdict as_last(verdict said) noexcept {
        said.code_ |= verdict::last;
        return said;
    }
    static constexpr bool is_last(verdict said) noexcept {
        return (said.code_ & verdict::last) != 0;
    }
};

constexpr std::string_view to_string(verdict_kind kind) noexcept {
    constexpr std::array names{"success",   "fail",      "unavailable", "retry",
                               "retry_now", "timed_out", "throttled"};
    return names.at(static_cast<std::size_t>(kind));
}

constexpr std::string_view to_string(server_health health) noexcept {
    return std::array{"healthy", "failing", "slow", "throttling"}.at(
        static_cast<std::size_t>(health));
}

enum class stop_reason : std::uint8_t {
    succeeded,
    permanent_failure,
    attempts_exhausted,
    out_of_time,
    cancelled,
    hint_too_long,
    budget_exhausted,
    circuit_open,
    refused,            ///< by a guard with no reason of its own
    already_done,       ///< the attempt ledger has a success on record for this job
    ledger_unavailable, ///< the attempt ledger could not read or write its record
    unavailable,        ///< the classifier said so
};

constexpr std::string_view to_string(stop_reason reason) noexcept {
    constexpr std::array names{"succeeded",        "permanent_failure",  "attempts_exhausted",
                               "out_of_time",      "cancelled",          "hint_too_long",
                               "budget_exhausted", "circuit_open",       "refused",
                               "already_done",     "ledger_unavailable", "unavailable"};
    return names.at(static_cast<std::size_t>(reason));
}

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
