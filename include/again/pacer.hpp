// A pacer. Jitter spreads a herd but does not shrink it: against a rate limit, most calls are still
// refused. The pacer finds the rate that the server accepts and queues callers to it.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/pacer/prober.hpp>
#include <again/detail/pacer/queue.hpp>
#include <again/detail/pacer/rate.hpp>
#include <again/detail/pacer/window.hpp>
#include <again/guard.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>

namespace again { inline namespace AGAIN_ABI {

/// Share one between all of a process's callers of one rate limit. It learns from verdicts, so the
/// classifier must say `throttled()` for a 429 and `timed_out()` for a timeout.
class pacer final : public guard {
public:
    struct settings {
        /// A known limit, in units of `options.cost` a second. The pacer starts at it and never
        /// exceeds it.
        double limit = detail::rate::unpaced;
        /// A caller that finds this many waiting is `refused`.
        int max_queue = 10'000;
        std::optional<std::uint64_t> seed{};
    };

    struct metrics {
        double rate;   ///< in cost a second; infinite while there is no need to pace
        double window; ///< the most calls in flight
        int in_flight;
        std::size_t waiting;
        bool probing;          ///< the service seems down, so calls go one by one
        std::uint64_t refused; ///< for a full queue, so far
    };

    pacer() : pacer{settings{}} {}

    explicit pacer(const settings& given)
        : max_queue_{static_cast<std::size_t>(given.max_queue)}, rate_{given.limit},
          window_{given.limit == detail::rate::unpaced}, prober_{given.seed} {
        detail::require(given.limit > 0, "again: the pacer's limit must be positive");
        detail::require(given.max_queue >= 0, "again: the pacer's max_queue must not be negative");
    }

    admission admit(ticket& caller, time_point now) override {
        const std::scoped_lock lock{mutex_};
        if (now < held_until_ && !can_wait(caller, now)) {
            return caller.hold_until(held_until_, now);
        }
        const bool queued = detail::caller_queue::holds(caller);
        const bool next = queue_.is_next(caller);
        const time_point ready = ready_at();
        if (now >= ready && (next || now > detail::add(turn_due_, turn_lease))) {
            send(caller, now);
            return admission::go();
        }
        if (!queued) {
            if (queue_.size() >= max_queue_) {
                ++refused_;
                return admission::stop(stop_reason::refused);
            }
            queue_.join(caller);
        }
        if (!next) {
            return admission::wait_until(detail::add(std::max(now, ready), recheck));
        }
        turn_due_ = ready;
        return admission::wait_until(ready);
    }

    void release(ticket& caller, const report& result, time_point now) noexcept override {
        const std::scoped_lock lock{mutex_};
        if (detail::caller_queue::holds(caller)) {
            leave_queue(caller, now);
            return;
        }
        window_.on_return();
        if (result.what == report::fate::unsent) {
            rate_.on_unsent(caller.note);
        } else if (result.what == report::fate::finished) {
            learn({caller.note, caller.cost, detail::until(now, caller.noted_at)}, result.verdict,
                  now);
            if (const auto hint = result.verdict.hint(); hint > nanoseconds{}) {
                hold_everyone(detail::shorter(*hint, caller.max_hint), caller.cost, now);
            }
        }
        if (!queue_.empty() && now < turn_due_ && ready_at() < turn_due_) {
            call_next(now);
        }
    }

    [[nodiscard]] metrics snapshot() const {
        const std::scoped_lock lock{mutex_};
        return {rate_.per_second(), window_.size(),   window_.in_flight(),
                queue_.size(),      prober_.active(), refused_};
    }

private:
    /// If the first in the queue has not taken its turn after this long, others may pass it.
    static constexpr std::chrono::seconds turn_lease{1};
    /// The rest are woken in turn, and look up by themselves only this often, in case of that.
    static constexpr std::chrono::seconds recheck{30};

    [[nodiscard]] time_point ready_at() const noexcept {
        return std::max({held_until_, rate_.opens_at(), window_.opens_at(), prober_.opens_at()});
    }

    [[nodiscard]] bool can_wait(const ticket& caller, time_point now) const noexcept {
        return caller.hold_until(held_until_, now).what == admission::action::wait;
    }

    [[nodiscard]] double backlog(double typical_cost) const noexcept {
        return queue_.total_cost() + typical_cost * (window_.in_flight() + 1);
    }

    void call_next(time_point now) noexcept {
        turn_due_ = now;
        queue_.wake_next();
    }

    void leave_queue(ticket& caller, time_point now) noexcept {
        const bool was_next = queue_.is_next(caller);
        queue_.leave(caller);
        if (was_next) {
            call_next(now);
        }
    }

    void send(ticket& caller, time_point now) noexcept {
        const bool queued = detail::caller_queue::holds(caller);
        const bool by_rate =
            queued && rate_.opens_at() == ready_at() && rate_.opens_at() != time_point::min();
        if (queued) {
            leave_queue(caller, now);
        }
        caller.note = ++sent_;
        caller.noted_at = now;
        window_.on_send(now);
        rate_.on_send(sent_, caller.cost, by_rate, now);
        const bool probing = prober_.active();
        prober_.on_send(sent_, now);
        resume_if_recovered(probing, caller.cost, now);
    }

    void resume_if_recovered(bool was_probing, double cost, time_point now) noexcept {
        if (was_probing && !prober_.active() && outage_) {
            rate_.search(backlog(cost), true, now);
        }
    }

    void learn(const detail::sent_call& call, verdict said, time_point now) noexcept {
        const bool probing = prober_.active();
        if (said.health() == server_health::healthy) {
            window_.on_success(call, now);
            rate_.on_success(call, now);
            prober_.on_answer(call);
            resume_if_recovered(probing, call.cost, now);
            return;
        }
        if (said.health() == server_health::throttling) {
            rate_.on_throttle(call, backlog(call.cost), probing, now);
        }
        if (said.health() == server_health::slow) {
            window_.on_timeout(call, now);
        }
        outage_ = said.health() == server_health::failing;
        prober_.on_failure(call, now);
    }

    void hold_everyone(nanoseconds hint, double cost, time_point now) noexcept {
        if (rate_.per_second() == detail::rate::unpaced) {
            rate_.search(backlog(cost), false, now);
        }
        if (const time_point end = detail::add(now, hint); end > held_until_) {
            held_until_ = end;
            queue_.wake_if([&](const ticket& waiting) { return !can_wait(waiting, now); });
        }
    }

    mutable std::mutex mutex_;
    std::size_t max_queue_;
    detail::caller_queue queue_;
    detail::rate rate_;
    detail::window window_;
    detail::prober prober_;
    time_point held_until_ = time_point::min(); // by a hint
    time_point turn_due_;                       // when the first in the queue will next ask
    std::uint64_t sent_ = 0;
    std::uint64_t refused_ = 0;
    bool outage_ = false; // the latest failure was neither a 429 nor a timeout
};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
