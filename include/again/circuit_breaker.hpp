// A circuit breaker. While a service is down, calling it only wastes the caller's time and slows
// its recovery, so the breaker fails calls at once and lets a few through to find out when it is
// back.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/backoff.hpp>
#include <again/guard.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

namespace again { inline namespace AGAIN_ABI {

enum class circuit_state : std::uint8_t { closed, open, half_open };

constexpr std::string_view to_string(circuit_state state) noexcept {
    return std::array{"closed", "open", "half_open"}[static_cast<std::size_t>(state)];
}

/// An attempt counts as a failure if its verdict's health is `failing` or `slow`. Any other, such
/// as a 404 or a 429, shows that the service is answering. A refusal is `circuit_open`, with a
/// hint.
class circuit_breaker final : public guard {
public:
    struct settings {
        double failure_ratio = 0.5;                 ///< opens at this share of attempts,
        int min_attempts = 20;                      ///< if there were this many
        duration window = std::chrono::seconds{10}; ///< in this time
        /// How long it stays open. Up to half as much again is added, so that processes probe
        /// apart.
        duration open_for = std::chrono::seconds{5};
        int probes = 1; ///< in flight at once while half open; the first to finish decides
        duration probe_lease =
            std::chrono::seconds{10}; ///< after this, another probe is let through
        /// Told of each new state, outside the lock, on the thread that caused it. It may throw
        /// only a `std::exception`, which is dropped.
        std::function<void(circuit_state)> observer{};
        std::optional<std::uint64_t> seed{};
    };

    struct metrics {
        circuit_state state;
        std::int64_t attempts; ///< in the window, as of the latest
        std::int64_t failures;
        std::uint64_t refused; ///< so far
    };

    circuit_breaker() : circuit_breaker{settings{}} {}

    explicit circuit_breaker(settings given)
        : settings_{std::move(given)}, random_{settings_.seed} {
        detail::require(settings_.failure_ratio > 0 && settings_.failure_ratio <= 1,
                        "again: the breaker's failure_ratio must be above 0 and at most 1");
        detail::require(settings_.min_attempts >= 1,
                        "again: the breaker's min_attempts must be at least 1");
        detail::require(settings_.window.count() > 0,
                        "again: the breaker's window must be positive");
        detail::require(settings_.open_for.count() > 0,
                        "again: the breaker's open_for must be positive");
        detail::require(settings_.probes >= 1, "again: the breaker's probes must be at least 1");
        detail::require(settings_.probe_lease.count() > 0,
                        "again: the breaker's probe_lease must be positive");
    }

    admission admit(ticket& caller, time_point now) override {
        caller.note = phase_.load(std::memory_order_relaxed);
        if (state_of(caller.note) == circuit_state::closed) {
            return admission::go();
        }
        std::unique_lock lock{mutex_};
        const bool reopens = state_of(phase_) == circuit_state::open && now >= open_until_;
        if (reopens) {
            enter(circuit_state::half_open);
        }
        caller.note = phase_;
        const admission answer = answer_for(caller, now);
        lock.unlock();
        if (reopens) {
            announce(circuit_state::half_open);
        }
        return answer;
    }

    void release(ticket& caller, const report& result, time_point now) noexcept override {
        std::unique_lock lock{mutex_};
        if (caller.note !=
            phase_) { // It began under an earlier state, and says nothing of this one.
            return;
        }
        const bool probe = state_of(caller.note) == circuit_state::half_open;
        if (result.what != report::fate::finished) {
            if (const auto lease = std::find(leases_.begin(), leases_.end(), caller.noted_at);
                lease != leases_.end()) {
                leases_.erase(lease);
            }
            return;
        }
        const bool failed = result.verdict.health() == server_health::failing ||
                            result.verdict.health() == server_health::slow;
        if (!probe && !trips(failed, now)) {
            return;
        }
        const circuit_state next = failed ? circuit_state::open : circuit_state::closed;
        open_until_ = detail::add(detail::add(now, settings_.open_for),
                                  random_.between({}, settings_.open_for / 2));
        enter(next);
        lock.unlock();
        announce(next);
    }

    admission foresee(time_point when, time_point now) override {
        const std::scoped_lock lock{mutex_};
        if (state_of(phase_) != circuit_state::open || when >= open_until_) {
            return admission::go();
        }
        ++refused_;
        return admission::stop(stop_reason::circuit_open, detail::until(open_until_, now));
    }

    [[nodiscard]] metrics snapshot() const {
        const std::scoped_lock lock{mutex_};
        return {state_of(phase_), total_.attempts, total_.failures, refused_};
    }

private:
    struct tally {
        std::int64_t attempts = 0;
        std::int64_t failures = 0;
    };

    /// The window slides in this many steps.
    static constexpr int slices = 10;
    static constexpr std::uint64_t states = 3;

    static constexpr circuit_state state_of(std::uint64_t phase) noexcept {
        return static_cast<circuit_state>(phase % states);
    }

    void enter(circuit_state next) noexcept {
        phase_ = (phase_ / states + 1) * states + static_cast<std::uint64_t>(next);
        leases_.clear();
        recent_ = {};
        total_ = {};
    }

    void announce(circuit_state state) const {
        if (settings_.observer) {
            detail::notify(settings_.observer, state);
        }
    }

    admission answer_for(ticket& caller, time_point now) {
        nanoseconds come_back = detail::until(open_until_, now);
        if (state_of(phase_) == circuit_state::closed) {
            return admission::go();
        }
        if (state_of(phase_) == circuit_state::half_open) {
            std::erase_if(leases_, [now](time_point end) { return end <= now; });
            if (std::cmp_less(leases_.size(), settings_.probes)) {
                caller.noted_at = leases_.emplace_back(detail::add(now, settings_.probe_lease));
                return admission::go();
            }
            come_back = detail::shorter(detail::until(leases_.front(), now), settings_.open_for);
        }
        ++refused_;
        return admission::stop(stop_reason::circuit_open, come_back);
    }

    /// Counts an attempt. True if it is a failure that takes the window over the ratio.
    bool trips(bool failed, time_point now) noexcept {
        const nanoseconds slice = detail::longer(settings_.window / slices, nanoseconds{1});
        for (int step = 0; now >= slice_end_ && step < slices; ++step) {
            newest_ = (newest_ + 1) % slices;
            const tally dropped = std::exchange(recent_[newest_], {});
            total_ = {total_.attempts - dropped.attempts, total_.failures - dropped.failures};
            slice_end_ = detail::add(step + 1 == slices ? now : slice_end_, slice);
        }
        for (tally* const counts : {&recent_[newest_], &total_}) {
            ++counts->attempts;
            counts->failures += failed ? 1 : 0;
        }
        return failed && total_.attempts >= settings_.min_attempts &&
               static_cast<double>(total_.failures) >=
                   settings_.failure_ratio * static_cast<double>(total_.attempts);
    }

    settings settings_;
    std::atomic<std::uint64_t> phase_{
        0}; // the state, and how many came before it; written under the lock
    alignas(64) mutable std::mutex
        mutex_; // on a cache line of its own, since every admit reads the above
    tally total_;
    std::size_t newest_ = 0;
    time_point slice_end_ = time_point::min();
    std::array<tally, slices> recent_{};
    time_point open_until_;
    std::vector<time_point> leases_;
    random_source random_;
    std::uint64_t refused_ = 0;
};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
