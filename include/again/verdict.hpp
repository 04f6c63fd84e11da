// What a classifier says about one attempt, and why a call ended.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/quota.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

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

/// A decision, which the call obeys, and evidence, which guards read.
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
        return is_success() ? *this : recoded(is::fail, health());
    }

    /// The attempt got further than any before it, so the backoff and the count towards
    /// `max_attempts` start again, and the server counts as healthy.
    [[nodiscard]] constexpr verdict with_progress() const noexcept {
        verdict made = recoded(kind(), healthy);
        made.code_ |= progressed;
        return made;
    }

    /// The attempt really cost this much, and not `options.cost`. A negative or NaN is ignored.
    template <class Number>
        requires std::is_arithmetic_v<Number>
    [[nodiscard]] constexpr verdict used(Number cost) const noexcept {
        verdict made = *this;
        if (is_amount(static_cast<double>(cost))) {
            made.code_ |= has_used;
            made.used_ = static_cast<float>(cost);
        }
        return made;
    }

    /// Of two readings in one unit, the one with less remaining is kept. Nonsense is ignored.
    [[nodiscard]] constexpr verdict with_quota(const quota& given) const noexcept {
        verdict made = *this;
        const auto before = quota_in(given.counts);
        if (is_amount(given.limit) && is_amount(given.remaining) && given.reset.count() >= 0 &&
            (!before || given.remaining < before->remaining)) {
            made.code_ |= has_quota(given.counts);
            made.readings_[static_cast<std::size_t>(given.counts)] = {
                static_cast<float>(given.limit),
                static_cast<float>(given.remaining),
                std::chrono::duration<double>{given.reset},
                given.resource,
                given.is_bucket,
                given.from_reply};
        }
        return made;
    }

    [[nodiscard]] constexpr std::optional<double> used() const noexcept {
        return (code_ & has_used) != 0 ? std::optional<double>{used_} : std::nullopt;
    }
    [[nodiscard]] constexpr std::optional<quota> quota_in(quota::unit unit) const noexcept {
        if ((code_ & has_quota(unit)) == 0) {
            return std::nullopt;
        }
        const reading& kept = readings_[static_cast<std::size_t>(unit)];
        return quota{kept.limit,     kept.remaining,  kept.reset,   unit,
                     kept.is_bucket, kept.from_reply, kept.resource};
    }

    [[nodiscard]] constexpr verdict_kind kind() const noexcept {
        return static_cast<is>(code_ & 0xff);
    }
    [[nodiscard]] constexpr bool is_success() const noexcept { return kind() == is::success; }
    /// True for every kind of retry.
    [[nodiscard]] constexpr bool is_retry() const noexcept { return kind() >= is::retry; }
    [[nodiscard]] constexpr bool has_progress() const noexcept { return (code_ & progressed) != 0; }
    [[nodiscard]] constexpr server_health health() const noexcept {
        return static_cast<server_health>(code_ >> 8 & 0xff);
    }
    [[nodiscard]] constexpr std::optional<nanoseconds> hint() const noexcept {
        return hint_ == no_hint ? std::nullopt : std::optional{hint_};
    }

    /// Compares decisions: the kind, and a retry's hint.
    friend constexpr bool operator==(const verdict& a, const verdict& b) noexcept {
        return a.kind() == b.kind() && (!a.is_retry() || a.hint_ == b.hint_);
    }

private:
    friend detail::amend;
    static constexpr nanoseconds no_hint{-1};
    static constexpr std::uint32_t last = 1U << 16;
    static constexpr std::uint32_t has_used = 1U << 17;
    static constexpr std::uint32_t progressed = 1U << 20;
    static constexpr std::uint32_t has_quota(quota::unit unit) noexcept {
        return 1U << 18 << static_cast<int>(unit);
    }
    static constexpr bool is_amount(double value) noexcept { return value >= 0 && value < 1e30; }

    struct reading {
        float limit;
        float remaining;
        std::chrono::duration<float> reset;
        std::uint16_t resource;
        bool is_bucket;
        bool from_reply;
    };

    constexpr verdict(verdict_kind kind, server_health health, nanoseconds hint = no_hint) noexcept
        : code_{static_cast<unsigned>(kind) | static_cast<unsigned>(health) << 8}, hint_{hint} {}

    [[nodiscard]] constexpr verdict hinting(nanoseconds hint) const noexcept {
        return {kind(), health(), detail::longer(hint, {})};
    }

    [[nodiscard]] constexpr verdict recoded(verdict_kind kind,
                                            server_health health) const noexcept {
        verdict made = *this;
        made.code_ = (code_ & ~0xffffU) | verdict{kind, health}.code_;
        return made;
    }

    std::uint32_t code_; // kind, health and flags: g++ builds separate bytes slowly
    float used_ = 0;
    nanoseconds hint_;
    std::array<reading, 2> readings_{};
};

/// What the library adds to a classifier's verdict.
struct detail::amend {
    /// A plain failure of an attempt that ran out of time becomes a timeout. The decision stands.
    static constexpr verdict as_timeout(verdict said) noexcept {
        const bool plain = said.health() == server_health::failing && !said.hint();
        return plain ? said.recoded(said.is_retry() ? verdict_kind::timed_out : said.kind(),
                                    server_health::slow)
                     : said;
    }

    /// With the cost and quotas of another verdict on the same attempt.
    static constexpr verdict merged(verdict said, const verdict& other) noexcept {
        if (other.code_ >= verdict::has_used) [[unlikely]] {
            said = said.used(other.used().value_or(-1));
            for (const quota::unit unit : {quota::unit::requests, quota::unit::cost}) {
                said = said.with_quota(other.quota_in(unit).value_or(quota{.limit = -1}));
            }
        }
        return said;
    }

    /// Copies only what is there. True if that is more than a kind, a health and a hint.
    static constexpr bool assign(verdict& to, const verdict& from) noexcept {
        to.code_ = from.code_;
        to.hint_ = from.hint_;
        if (from.code_ >= verdict::has_used) [[unlikely]] {
            to = from;
            return true;
        }
        return false;
    }

    /// A retry for which no attempts are left.
    static constexpr verdict as_last(verdict said) noexcept {
        said.code_ |= verdict::last;
        return said;
    }
    /// Negative if there is none.
    static constexpr nanoseconds raw_hint(const verdict& said) noexcept { return said.hint_; }
    static constexpr bool is_last(const verdict& said) noexcept {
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
