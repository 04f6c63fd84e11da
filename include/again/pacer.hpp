// A pacer. Jitter spreads a herd but does not shrink it: against a rate limit, most calls are still
// refused. The pacer finds the rate that the server accepts and queues callers to it.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/health/latency.hpp>
#include <again/detail/health/outage.hpp>
#include <again/detail/pacer/hold.hpp>
#include <again/detail/pacer/prober.hpp>
#include <again/detail/pacer/queue.hpp>
#include <again/detail/pacer/quotas.hpp>
#include <again/detail/pacer/rate.hpp>
#include <again/detail/pacer/told_limit.hpp>
#include <again/detail/pacer/window.hpp>
#include <again/guard.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

namespace again { inline namespace AGAIN_ABI {

/// Share one between all of a process's callers of one rate limit. It keeps to the tightest of the
/// limits that it is told, the quotas that verdicts carry, and what it learns from refusals. So the
/// classifier must say `throttled()` for a 429 and `timed_out()` for a timeout.
class pacer final : public guard {
public:
    struct settings {
        /// A known limit, in units of `options.cost` a second. The pacer starts at it and never
        /// exceeds it.
        double limit = detail::told_limit::none;
        /// The same, in requests a second.
        double requests = detail::told_limit::none;
        /// How much of those limits can be saved up and spent at once.
        duration burst{};
        /// A caller that finds this many waiting is `refused`.
        int max_queue = 10'000;
        std::optional<std::uint64_t> seed{};
    };

    /// One of the limits that it keeps to.
    struct limit {
        enum class origin : std::uint8_t { told, announced, learned };

        origin source;
        quota::unit counts;
        double per_second;
        std::optional<quota> reading{}; ///< the latest, if announced
    };

    struct metrics {
        double rate;   ///< in cost a second; infinite while there is no need to pace
        double window; ///< the most calls in flight
        int in_flight;
        std::size_t waiting;
        bool probing;          ///< the service seems down, so calls go one by one
        std::uint64_t refused; ///< for a full queue or a huge cost, so far
        std::vector<pacer::limit> limits;
    };

    pacer() : pacer{settings{}} {}

    explicit pacer(const settings& given)
        : max_queue_{static_cast<std::size_t>(given.max_queue)}, costs_{given.limit, given.burst},
          requests_{given.requests, given.burst}, rate_{given.limit},
          window_{std::min(given.limit, given.requests) == detail::told_limit::none},
          prober_{given.seed} {
        detail::require(given.limit > 0, "again: the pacer's limit must be positive");
        detail::require(given.requests > 0, "again: the pacer's requests must be positive");
        detail::require(given.burst.count() >= 0,
                        "again: the pacer's burst must not be negative or NaN");
        detail::require(given.max_queue >= 0, "again: the pacer's max_queue must not be negative");
    }

    admission admit(ticket& caller, time_point now) override {
        const std::scoped_lock lock{mutex_};
        if (detail::is_too_costly(caller, costs_.per_second())) {
            ++refused_;
            return admission::stop();
        }
        if (const admission held = hold_.answer(caller, now);
            held.what == admission::action::stop && !tests_hold(caller, now)) {
            return held;
        }
        if (const admission spent = quotas_.answer(caller, now);
            spent.what == admission::action::stop) {
            return spent;
        }
        const bool queued = detail::caller_queue::holds(caller);
        const bool may_pass = (prober_.active() && !is_probe(caller)) || tests_hold(caller, now);
        if ((queue_.empty() || may_pass) && now >= ready_at(caller, now)) {
            return send(caller, now);
        }
        if (!queued && queue_.size() >= max_queue_) {
            if (now >= allowed_at(caller, now) && !window_.has_timeouts()) {
                return send(caller, now); // Only caution was holding it.
            }
            ++refused_;
            return admission::stop(stop_reason::refused);
        }
        if (!queued) {
            queue_.join(caller);
        }
        return take_turn(caller, may_pass, now);
    }

    void release(ticket& caller, const report& result, time_point now) noexcept override {
        const std::scoped_lock lock{mutex_};
        if (detail::caller_queue::holds(caller)) {
            queue_.leave(caller);
        } else if (caller.note != 0) { // Otherwise it has lost its place.
            learn(caller, result, now);
        }
        call_next(now);
    }

    /// When it would next let a call go, if anything limits that.
    [[nodiscard]] time_point matters_until() const noexcept override {
        const std::scoped_lock lock{mutex_};
        return std::min(allowed_at(ticket{}, time_point{}), time_point::max() - nanoseconds{1});
    }

    [[nodiscard]] metrics snapshot() const {
        const std::scoped_lock lock{mutex_};
        return {rate_.per_second(),
                window_.size(),
                outage_.in_flight(),
                queue_.size(),
                prober_.active(),
                refused_,
                limits()};
    }

private:
    /// A longer hint that does not hold everyone is about one resource, and not about our rate.
    static constexpr std::chrono::seconds longest_rate_hint{5};

    [[nodiscard]] std::vector<limit> limits() const {
        using enum limit::origin;
        const double lowered = rate_.per_second() < costs_.per_second() ? rate_.per_second()
                                                                        : detail::told_limit::none;
        std::vector<limit> all{{told, quota::unit::cost, costs_.per_second()},
                               {told, quota::unit::requests, requests_.per_second()},
                               {learned, quota::unit::cost, lowered}};
        std::erase_if(
            all, [](const limit& each) { return each.per_second == detail::told_limit::none; });
        for (const detail::announced_limit& each : quotas_.limits()) {
            if (each.is_believed()) {
                all.push_back({announced, each.latest().counts, each.per_second(), each.latest()});
            }
        }
        return all;
    }

    /// By everything but the window.
    [[nodiscard]] time_point allowed_at(const ticket& caller, time_point now) const noexcept {
        return std::max(
            {tests_hold(caller, now) ? now : hold_.opens_at(), costs_.opens_at(),
             requests_.opens_at(), quotas_.opens_at(caller, now), rate_.opens_at(),
             prober_.opens_at(outage_, is_endless(caller) ? waiting() : queue_.first_attempts(),
                              is_probe(caller))});
    }

    [[nodiscard]] time_point ready_at(const ticket& caller, time_point now) const noexcept {
        return std::max(allowed_at(caller, now),
                        window_.opens_at(caller, outage_.in_flight(), waiting()));
    }

    [[nodiscard]] std::int64_t waiting() const noexcept {
        return static_cast<std::int64_t>(queue_.size());
    }

    /// Only first attempts can tell an outage from a run of bad items, and every worker may be busy
    /// with such an item. So a retry is held only to let a first attempt go, and not if its call
    /// was failing already.
    [[nodiscard]] bool is_probe(const ticket& caller) const noexcept {
        return prober_.active() && (caller.attempt == 1 || is_endless(caller) ||
                                    (queue_.first_attempts() > 0 && !outage_.follows(caller)));
    }

    /// Letting such a call go frees no worker.
    [[nodiscard]] bool is_endless(const ticket& caller) const noexcept {
        return outage_.certain() && caller.max_attempts - caller.attempt > outage_.length();
    }

    /// Until a retry has failed too, the hints may each be about their own call.
    [[nodiscard]] bool tests_hold(const ticket& caller, time_point now) const noexcept {
        return (caller.attempt > 1 && now < hold_.opens_at() && !outage_.futile()) ||
               hold_.spares(caller, now);
    }

    /// The calls that are waiting or in flight.
    [[nodiscard]] double backlog() const noexcept {
        return static_cast<double>(queue_.size()) + outage_.in_flight() + 1;
    }

    /// For a caller in the queue: go, give up, or when to ask again.
    admission take_turn(ticket& caller, bool may_pass, time_point now) noexcept {
        caller.noted_at = now;
        const bool next = queue_.next(prober_.active(), now) == &caller;
        const time_point ready = ready_at(caller, now);
        if (next && now >= ready) {
            return send(caller, now);
        }
        const time_point last = latency_.last_start(caller);
        if (now >= last) {
            queue_.leave(caller); // A ticket that has only been told to stop is never released.
            call_next(now);
            return ready > now
                       ? admission::stop(stop_reason::out_of_time, detail::until(ready, now))
                       : admission::stop(stop_reason::out_of_time);
        }
        const time_point watch = detail::add(std::max(now, hold_.opens_at()), queue_.recheck());
        caller.noted_at =
            std::min({next || may_pass ? ready : watch, prober_.active() ? watch : last, last});
        call_next(now);
        return admission::wait_until(caller.noted_at);
    }

    void call_next(time_point now) noexcept {
        if (ticket* const next = queue_.next(prober_.active(), now)) {
            detail::caller_queue::hurry(*next, ready_at(*next, now), now);
        }
    }

    /// The ticket's note becomes its number, noted as it is sent.
    admission send(ticket& caller, time_point now) noexcept {
        const bool queued = detail::caller_queue::holds(caller);
        const bool by_rate = queued && rate_.opens_at() != time_point::min() &&
                             rate_.opens_at() >= ready_at(caller, now);
        if (queued) {
            queue_.leave(caller);
        }
        if (hold_.on_send(now)) {
            rate_.on_resume(backlog(), now);
        }
        window_.on_send(outage_.in_flight(), now);
        caller.note = outage_.on_send();
        caller.noted_at = now;
        costs_.on_send(caller.note, caller.cost, queued, now);
        requests_.on_send(caller.note, 1, queued, now);
        quotas_.on_send(caller.cost, now);
        rate_.on_send(caller.note, caller.cost, by_rate, now);
        if (is_probe(caller)) {
            prober_.on_send(caller.note, now);
            if (!prober_.active()) {
                restart(caller, outage_.has_lasted(now), now);
            }
        }
        call_next(now);
        return admission::go();
    }

    /// A server that has been down is not given the whole backlog at once.
    void restart(const ticket& caller, bool has_lasted, time_point now) noexcept {
        if (rate_.per_second() == detail::rate::unpaced && has_lasted) {
            rate_.on_recovery(backlog(), detail::until(caller.deadline, caller.began), now);
        }
    }

    void learn(const ticket& caller, const report& result, time_point now) noexcept {
        const detail::sent_call call{caller, result, now};
        const bool explained = quotas_.on_return(caller, result, now);
        if (const auto used = result.verdict.used()) {
            costs_.settle(*used - caller.cost, detail::longest_slot(caller), now);
        }
        if (result.what == report::fate::unsent) {
            outage_.on_unsent(call);
            costs_.on_unsent(call.number, caller.cost);
            requests_.on_unsent(call.number, 1);
            rate_.on_unsent(call.number);
            prober_.on_no_evidence(call, true);
        } else if (explained || result.what == report::fate::abandoned ||
                   latency_.cut_short(caller, result.verdict, now)) {
            outage_.on_no_evidence(call);
            prober_.on_no_evidence(call, false);
        } else if (result.verdict.health() == server_health::healthy) {
            learn_from_answer(call, caller, now);
        } else {
            learn_from_failure(call, result.verdict, caller.max_hint, now);
        }
    }

    void learn_from_answer(const detail::sent_call& call, const ticket& caller,
                           time_point now) noexcept {
        if (const bool lasted = outage_.has_lasted(now - call.took); outage_.on_answer(call)) {
            if (prober_.active()) {
                restart(caller, lasted, now);
            }
            prober_.on_recovery();
            hold_.on_recovery(now);
        }
        latency_.on_answer(call.took);
        window_.on_success(call, outage_.in_flight(), now);
        rate_.on_success(caller.cost, now);
    }

    void learn_from_failure(const detail::sent_call& call, const verdict& said,
                            nanoseconds max_hint, time_point now) noexcept {
        const bool in_run = outage_.on_failure(call, now);
        const bool was_stopped = prober_.active() || hold_.opens_at() > now;
        const nanoseconds hint = said.hint().value_or(nanoseconds{});
        const bool holds = in_run && hold_.on_failure(call, hint, max_hint, outage_, now);
        if (said.health() == server_health::throttling && (holds || hint <= longest_rate_hint)) {
            rate_.on_throttle(call, backlog(), prober_.active(), now);
        }
        if (said.health() == server_health::slow && in_run) {
            window_.on_timeout(call, outage_.in_flight(), now);
        }
        prober_.on_failure(call, outage_.likely(), now);
        if (!was_stopped && (holds || prober_.active())) {
            outage_.confirm();
        }
        if (holds) {
            queue_.hurry_if(
                [&](const ticket& each) {
                    return hold_.answer(each, now).what == admission::action::stop;
                },
                now);
        }
    }

    mutable std::mutex mutex_;
    std::size_t max_queue_;
    std::uint64_t refused_ = 0;
    // Who goes next, and who gives up.
    detail::caller_queue queue_;
    detail::latency latency_;
    // How fast, and how many at once.
    detail::told_limit costs_;
    detail::told_limit requests_;
    detail::quotas quotas_;
    detail::rate rate_;
    detail::window window_;
    // Whether the service is down.
    detail::outage outage_;
    detail::prober prober_;
    detail::hint_hold hold_;
};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
