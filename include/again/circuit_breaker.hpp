// A circuit breaker. While a service is down, calling it only wastes the caller's time and slows
// its recovery, so the breaker fails calls at once and lets a few through to find out when it is
// back.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/backoff.hpp>
#include <again/detail/circuit_breaker/tally.hpp>
#include <again/detail/health/latency.hpp>
#include <again/detail/health/outage.hpp>
#include <again/guard.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <utility>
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
        double failure_ratio = 0.9; ///< short of an outage, opens at this share of calls,
        int min_attempts = 20;      ///< if there were this many
        duration window = std::chrono::seconds{10}; ///< in this time
        /// By default it grows with the outage, from half a second to five. Up to half as
        /// much again is added, so that processes probe apart.
        std::optional<duration> open_for{};
        /// In flight at once while half open. The first to finish decides.
        int probes = 2;
        /// After this, a probe that has not returned is replaced.
        duration probe_lease = std::chrono::seconds{10};
        /// Told of each new state, in order and outside the lock. A `std::exception` is dropped.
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
        : settings_{std::move(given)}, recent_{settings_.window}, random_{settings_.seed} {
        detail::require(settings_.failure_ratio > 0 && settings_.failure_ratio <= 1,
                        "again: the breaker's failure_ratio must be above 0 and at most 1");
        detail::require(settings_.min_attempts >= 1,
                        "again: the breaker's min_attempts must be at least 1");
        detail::require(settings_.window.count() > 0,
                        "again: the breaker's window must be positive");
        detail::require(settings_.open_for.value_or(shortest_rest).count() > 0,
                        "again: the breaker's open_for must be positive");
        detail::require(settings_.probes >= 1, "again: the breaker's probes must be at least 1");
        detail::require(settings_.probe_lease.count() > 0,
                        "again: the breaker's probe_lease must be positive");
    }

    /// The ticket's note is its number, noted as it was sent.
    admission admit(ticket& caller, time_point now) override {
        std::unique_lock lock{mutex_};
        if (state_ == circuit_state::open && now >= open_until_ && !forced_) {
            enter(circuit_state::half_open);
            announce(lock);
        }
        if (state_ == circuit_state::open) {
            return refuse_while_open(now);
        }
        const bool probes = state_ == circuit_state::half_open && !is_inside_probe(now);
        if (probes && std::cmp_greater_equal(probes_.size(), settings_.probes)) {
            return refuse(
                detail::shorter(detail::until(probes_.front().lease_end, now), rest(now)));
        }
        caller.note = outage_.on_send();
        caller.noted_at = now;
        if (probes) {
            probes_.push_back(
                {caller.note, detail::add(now, settings_.probe_lease),
                 caller.holds_thread ? std::this_thread::get_id() : std::thread::id{}});
        }
        return admission::go();
    }

    void release(ticket& caller, const report& result, time_point now) noexcept override {
        std::unique_lock lock{mutex_};
        const detail::sent_call call{caller, result, now};
        std::erase_if(probes_, [&](const probe& each) { return each.number == call.number; });
        if (result.what == report::fate::unsent && call.number > stale_) {
            outage_.on_unsent(call);
            return;
        }
        const server_health health = result.verdict.health();
        const bool failed = health == server_health::failing || health == server_health::slow;
        // One that began under an earlier state says nothing of this one, unless it ends an outage.
        const bool stale = call.number <= stale_;
        if (result.what != report::fate::finished || (stale && (failed || by_ratio_ || forced_)) ||
            latency_.cut_short(caller, result.verdict, now)) {
            outage_.on_no_evidence(call);
            return;
        }
        if (!stale) {
            recent_.count(call.first, failed, now);
        }
        if (health == server_health::healthy) {
            latency_.on_answer(call.took);
        }
        if (failed) {
            failed_at_ = now;
            outage_.on_failure(call, now);
            if (state_ == circuit_state::half_open || trips(call.first, now)) {
                trip(now);
            }
        } else if (outage_.on_answer(call) && state_ != circuit_state::closed) {
            enter(circuit_state::closed);
        }
        announce(lock);
    }

    admission foresee(time_point when, time_point now) override {
        const std::scoped_lock lock{mutex_};
        return state_ == circuit_state::open && when < open_until_ ? refuse_while_open(now)
                                                                   : admission::go();
    }

    [[nodiscard]] time_point matters_until() const noexcept override {
        const std::scoped_lock lock{mutex_};
        if (state_ != circuit_state::closed) {
            return detail::add(open_until_, settings_.window);
        }
        return recent_.total().failures > 0 ? failed_at_ : time_point::min();
    }

    /// Opens it until `reset()`, as for maintenance.
    void open() { force(circuit_state::open); }

    /// Closes it, and forgets the failures so far.
    void reset() { force(circuit_state::closed); }

    [[nodiscard]] metrics snapshot() const {
        const std::scoped_lock lock{mutex_};
        const bool rested = state_ == circuit_state::open && detail::now(nullptr) >= rested_at_;
        return {rested ? circuit_state::half_open : state_, recent_.total().attempts,
                recent_.total().failures, refused_};
    }

private:
    struct probe {
        std::uint64_t number;
        time_point lease_end;
        std::thread::id thread; ///< that it occupies, if any
    };

    /// A call with a longer backoff than this rides out a false alarm.
    static constexpr nanoseconds shortest_rest = std::chrono::milliseconds{500};

    admission refuse(nanoseconds come_back) noexcept {
        ++refused_;
        return admission::stop(stop_reason::circuit_open, come_back);
    }

    admission refuse_while_open(time_point now) noexcept {
        return refuse(forced_ ? settings_.open_for.value_or(detail::outage::longest_rest)
                              : detail::until(open_until_, now));
    }

    void force(circuit_state next) {
        std::unique_lock lock{mutex_};
        forced_ = next == circuit_state::open;
        open_until_ = rested_at_ = time_point::max();
        outage_.forget();
        enter(next);
        announce(lock);
    }

    /// A probe could never succeed if the calls that it makes were refused.
    bool is_inside_probe(time_point now) {
        std::erase_if(probes_, [now](const probe& each) { return each.lease_end <= now; });
        return std::ranges::count(probes_, std::this_thread::get_id(), &probe::thread) > 0;
    }

    /// After a failure while closed.
    bool trips(bool first, time_point now) noexcept {
        const detail::tally& seen = recent_.total();
        constexpr double rounding = 1e-6; // 0.9 * 30 can come to just over 27.
        // Attempts in flight count as answered, since failures overtake slow successes.
        const auto over = [&](std::int64_t failed, std::int64_t all) {
            return all >= settings_.min_attempts &&
                   static_cast<double>(failed) + rounding >=
                       settings_.failure_ratio * static_cast<double>(all + outage_.in_flight());
        };
        // Retries alone are not enough unless nothing has been answered, and a long run of first
        // attempts is not until a retry has had its chance.
        by_ratio_ = over(seen.failures, seen.attempts) &&
                    (over(seen.failed_calls, seen.calls) || seen.failures == seen.attempts) &&
                    (outage_.futile() || seen.attempts < outage_.needed());
        return by_ratio_ || (outage_.likely() && (outage_.length() >= settings_.min_attempts ||
                                                  (first && outage_.has_lasted(now))));
    }

    [[nodiscard]] nanoseconds rest(time_point now) const noexcept {
        return settings_.open_for.value_or(by_ratio_
                                               ? detail::outage::longest_rest
                                               : detail::longer(outage_.rest(now), shortest_rest));
    }

    void trip(time_point now) noexcept {
        open_until_ = detail::add(detail::add(now, rest(now)), random_.between({}, rest(now) / 2));
        // A snapshot has only the real clock, which says nothing of a fake one.
        const bool real = std::chrono::abs(detail::now(nullptr) - now) < shortest_rest;
        rested_at_ = real ? open_until_ : time_point::max();
        if (state_ == circuit_state::closed) {
            outage_.confirm();
        }
        enter(circuit_state::open);
    }

    void enter(circuit_state next) noexcept {
        const bool changes = std::exchange(state_, next) != next;
        stale_ = outage_.sent();
        probes_.clear();
        recent_ = detail::sliding_tally{settings_.window};
        if (settings_.observer && changes) {
            detail::notify([&] { news_.push_back(next); });
        }
    }

    /// One thread at a time tells the observer, of its own news and any that comes meanwhile.
    void announce(std::unique_lock<std::mutex>& lock) noexcept {
        if (announcing_) {
            return;
        }
        for (announcing_ = true; !news_.empty(); news_.erase(news_.begin())) {
            const circuit_state next = news_.front();
            lock.unlock();
            detail::notify(settings_.observer, next);
            lock.lock();
        }
        announcing_ = false;
    }

    settings settings_;
    mutable std::mutex mutex_;
    circuit_state state_ = circuit_state::closed;
    bool announcing_ = false;
    bool forced_ = false;     // open, by hand
    bool by_ratio_ = false;   // is why it opened
    std::uint64_t stale_ = 0; // the last attempt sent under an earlier state
    detail::outage outage_;
    detail::latency latency_;
    detail::sliding_tally recent_;
    time_point open_until_;
    time_point rested_at_;
    time_point failed_at_;
    std::vector<probe> probes_;
    std::vector<circuit_state> news_;
    random_source random_;
    std::uint64_t refused_ = 0;
};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
