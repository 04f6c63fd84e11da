// What a classifier says about one attempt, and why a call ended.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/clock.hpp>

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
public:
    /// Done. Said of an exception, it means "not mine".
    static constexpr verdict success() noexcept { return verdict{verdict_kind::success}; }
    /// A permanent failure, from a server that works.
    static constexpr verdict fail() noexcept { return verdict{verdict_kind::fail}; }
    /// Nothing was done and a retry cannot help, but another stage of a `fallback` may.
    static constexpr verdict unavailable() noexcept { return verdict{verdict_kind::unavailable}; }
    /// Try again after the backoff.
    static constexpr verdict retry() noexcept {
        return verdict{verdict_kind::retry, server_health::failing};
    }
    /// Try again at once, without advancing the backoff. A second in a row waits like any retry.
    static constexpr verdict retry_now() noexcept { return verdict{verdict_kind::retry_now}; }
    /// Try again, no sooner than the server asked.
    static constexpr verdict retry_after(duration hint) noexcept {
        return verdict{verdict_kind::retry, server_health::failing, detail::longer(hint, {})};
    }
    /// A retry that tells guards that the server did not answer in time.
    static constexpr verdict timed_out() noexcept {
        return verdict{verdict_kind::timed_out, server_health::slow};
    }
    /// A retry that tells guards that the server asked for less traffic.
    static constexpr verdict throttled() noexcept {
        return verdict{verdict_kind::throttled, server_health::throttling};
    }
    static constexpr verdict throttled(duration hint) noexcept {
        return verdict{verdict_kind::throttled, server_health::throttling,
                       detail::longer(hint, {})};
    }

    /// The same evidence, but a failure is permanent: for work that may have been done.
    [[nodiscard]] constexpr verdict without_retry() const noexcept {
        verdict changed = *this;
        changed.kind_ = is_success() ? kind_ : verdict_kind::fail;
        return changed;
    }

    [[nodiscard]] constexpr verdict_kind kind() const noexcept { return kind_; }
    [[nodiscard]] constexpr bool is_success() const noexcept {
        return kind_ == verdict_kind::success;
    }
    /// True for every kind of retry.
    [[nodiscard]] constexpr bool is_retry() const noexcept { return kind_ >= verdict_kind::retry; }
    [[nodiscard]] constexpr server_health health() const noexcept { return health_; }
    [[nodiscard]] constexpr std::optional<nanoseconds> hint() const noexcept {
        return hint_ == no_hint ? std::nullopt : std::optional{hint_};
    }

    /// Compares decisions: the kind, and a retry's hint.
    friend constexpr bool operator==(verdict a, verdict b) noexcept {
        return a.kind_ == b.kind_ && (!a.is_retry() || a.hint_ == b.hint_);
    }

private:
    friend detail::amend;
    static constexpr nanoseconds no_hint{-1};

    constexpr explicit verdict(verdict_kind kind, server_health health = server_health::healthy,
                               nanoseconds hint = no_hint) noexcept
        : kind_{kind}, health_{health}, hint_{hint} {}

    verdict_kind kind_;
    server_health health_ : 7;
    bool last_ : 1 = false;
    nanoseconds hint_;
};

/// What the library adds to a classifier's verdict.
struct detail::amend {
    /// A plain failure of an attempt that ran out of time becomes a timeout. The decision stands.
    static constexpr verdict as_timeout(verdict said) noexcept {
        if (said.health_ == server_health::failing && !said.hint()) {
            said.health_ = server_health::slow;
            said.kind_ = said.is_retry() ? verdict_kind::timed_out : said.kind_;
        }
        return said;
    }

    /// A retry for which no attempts are left.
    static constexpr verdict as_last(verdict said) noexcept {
        said.last_ = true;
        return said;
    }
    static constexpr bool is_last(verdict said) noexcept { return said.last_; }
};

constexpr std::string_view to_string(verdict_kind kind) noexcept {
    switch (kind) {
    case verdict_kind::success: return "success";
    case verdict_kind::fail: return "fail";
    case verdict_kind::unavailable: return "unavailable";
    case verdict_kind::retry: return "retry";
    case verdict_kind::retry_now: return "retry_now";
    case verdict_kind::timed_out: return "timed_out";
    case verdict_kind::throttled: return "throttled";
    }
    return "unknown";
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
    switch (reason) {
    case stop_reason::succeeded: return "succeeded";
    case stop_reason::permanent_failure: return "permanent_failure";
    case stop_reason::attempts_exhausted: return "attempts_exhausted";
    case stop_reason::out_of_time: return "out_of_time";
    case stop_reason::cancelled: return "cancelled";
    case stop_reason::hint_too_long: return "hint_too_long";
    case stop_reason::budget_exhausted: return "budget_exhausted";
    case stop_reason::circuit_open: return "circuit_open";
    case stop_reason::refused: return "refused";
    case stop_reason::already_done: return "already_done";
    case stop_reason::ledger_unavailable: return "ledger_unavailable";
    case stop_reason::unavailable: return "unavailable";
    }
    return "unknown";
}

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
