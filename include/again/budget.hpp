// A retry budget. When a service is down, every layer that retries multiplies its load: three
// layers of three attempts make 27 calls of one. A budget lets retries that come to nothing be only
// a share of what succeeds.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/guard.hpp>

#include <atomic>
#include <cstdint>

namespace again { inline namespace AGAIN_ABI {

/// Never refuses a first attempt. A retry or hedge costs one token, and is refused with
/// `budget_exhausted` if there is none. A success or progress gives back the tokens that led to it.
/// Lock-free.
class budget final : public guard {
public:
    struct settings {
        double ratio = 0.2;      ///< tokens earned by each success
        double per_second = 0.5; ///< tokens earned by time alone, so that a quiet client can retry
        int capacity = 50;       ///< the most that can be saved up, and the number at the start
    };

    struct metrics {
        double tokens;         ///< as of the latest attempt
        std::uint64_t refused; ///< retries, so far
    };

    budget() : budget{settings{}} {}

    explicit budget(const settings& given)
        : settings_{given}, full_{given.capacity * token}, balance_{full_} {
        detail::require(given.ratio >= 0, "again: the budget's ratio must not be negative or NaN");
        detail::require(given.per_second >= 0,
                        "again: the budget's per_second must not be negative or NaN");
        detail::require(given.capacity >= 1, "again: the budget's capacity must be at least 1");
    }

    admission admit(ticket& caller, time_point now) override {
        if (caller.attempt == 1) {
            return admission::go();
        }
        earn_until(now);
        for (std::int64_t seen = balance_.load(relaxed); seen >= token;) {
            if (balance_.compare_exchange_weak(seen, seen - token, relaxed)) {
                return admission::go();
            }
        }
        refused_.fetch_add(1, relaxed);
        // Without a hint, callers in a loop would come back faster than with no budget at all.
        return settings_.per_second > 0
                   ? admission::stop(stop_reason::budget_exhausted,
                                     std::chrono::duration<double>{1 / settings_.per_second})
                   : admission::stop(stop_reason::budget_exhausted);
    }

    void release(ticket& caller, const report& result, time_point /*now*/) noexcept override {
        if (result.what == report::fate::unsent && caller.attempt > 1) {
            deposit(1);
        } else if (result.what == report::fate::finished && result.verdict.is_success()) {
            deposit(settings_.ratio + (caller.attempt - 1));
        } else if (result.verdict.has_progress()) {
            deposit(caller.attempt - 1);
        }
    }

    [[nodiscard]] bool needs_time(int attempt) const noexcept override { return attempt > 1; }

    [[nodiscard]] time_point matters_until() const noexcept override {
        return balance_.load(relaxed) < full_ ? earned_until_.load(relaxed) : time_point::min();
    }

    [[nodiscard]] metrics snapshot() const noexcept {
        return {static_cast<double>(balance_.load(relaxed)) / token, refused_.load(relaxed)};
    }

private:
    /// The balance is kept in billionths of a token.
    static constexpr std::int64_t token = 1'000'000'000;
    /// Time is credited in steps of at least this, to spare most retries a write.
    static constexpr std::chrono::milliseconds earning_step{1};
    static constexpr auto relaxed = std::memory_order_relaxed;

    /// Writes nothing if the budget is full, so healthy traffic shares no dirty cache line.
    void deposit(double tokens) noexcept {
        for (std::int64_t seen = balance_.load(relaxed); seen < full_;) {
            const bool fills = tokens * token >= static_cast<double>(full_ - seen);
            if (balance_.compare_exchange_weak(
                    seen, fills ? full_ : seen + static_cast<std::int64_t>(tokens * token),
                    relaxed)) {
                return;
            }
        }
    }

    void earn_until(time_point now) noexcept {
        time_point last = earned_until_.load(relaxed);
        if (now >= detail::add(last, earning_step) &&
            earned_until_.compare_exchange_strong(last, now, relaxed) &&
            last != time_point::min()) {
            deposit(settings_.per_second * std::chrono::duration<double>{now - last}.count());
        }
    }

    settings settings_;
    std::int64_t full_;
    std::atomic<std::int64_t> balance_;
    std::atomic<time_point> earned_until_{time_point::min()};
    std::atomic<std::uint64_t> refused_{0};
};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
