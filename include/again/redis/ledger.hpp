// An attempt ledger. A worker that crashes forgets its attempts, so a job that kills its worker is
// retried for ever. The ledger counts each attempt in Redis before it runs.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/redis/lease.hpp>
#include <again/guard.hpp>

#include <algorithm>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace redis {

/// Holds one job to the call's `max_attempts`, across restarts and any number of workers, one at a
/// time. Delivery is at least once: a worker that dies after the work but before recording it lets
/// the job run again.
class ledger final : public guard {
public:
    struct settings {
        /// How soon a dead worker is replaced. It is renewed while an attempt runs.
        duration lease = std::chrono::minutes{1};
        /// How long a record is kept after the later of its lease's end and its next attempt.
        duration ttl = std::chrono::hours{24 * 7};
        std::string prefix = "again:";
        redis::on_failure on_failure = on_failure::refuse; ///< with `ledger_unavailable`
        error_observer on_error{};                         ///< also called from other threads
        /// An attempt that was cancelled does not count. One whose worker died still does.
        bool refund_cancelled = false;
    };

    ledger(client& redis, std::string_view job) : ledger{redis, job, settings{}} {}

    ledger(client& redis, std::string_view job, settings given)
        : record_{redis, detail::ledger_script, given.prefix.append("ledger:").append(job),
                  std::move(given.on_error)},
          lease_{given.lease}, ttl_{given.ttl}, on_failure_{given.on_failure},
          refund_cancelled_{given.refund_cancelled} {
        detail::require(!job.empty(), "again: the ledger's job key must not be empty");
        detail::require(given.lease.count() > 0, "again: the ledger's lease must be positive");
        detail::require(given.ttl.count() > 0, "again: the ledger's ttl must be positive");
    }

    /// The ticket holds a lease while its attempt runs, and while Redis may have granted one
    /// unheard. Then it is noted at the time when that doubt began, and otherwise at the end of the
    /// last lease that it saw another worker hold.
    admission admit(ticket& caller, time_point now) override {
        lease_pointer held = take_lease(caller);
        const bool doubted = held != nullptr;
        if (!doubted) {
            held.reset(new detail::lease{record_, lease_, ttl_});
        }
        const detail::record::answer answer = held->ask(caller.max_attempts, now < caller.noted_at);
        if (answer.code == code::accepted) {
            caller.attempt = held->attempt();
            held->keep_alive(
                detail::shorter(caller.attempt_timeout, detail::until(caller.deadline, now)));
            return leave_lease(caller, std::move(held), admission::go());
        }
        if (!answer.failed()) {
            return refusal(answer, caller, now);
        }
        if (on_failure_ == on_failure::allow) {
            return leave_lease(caller, std::move(held), admission::go());
        }
        caller.noted_at = doubted ? caller.noted_at : now;
        const nanoseconds doubt = now - caller.noted_at;
        if ((doubted || answer.code == detail::record::answer::in_doubt) && doubt < lease_) {
            return leave_lease(caller, std::move(held),
                               admission::wait_until(detail::add(now, detail::poll_delay(doubt))));
        }
        return admission::stop(stop_reason::ledger_unavailable);
    }

    void release(ticket& caller, const report& result, time_point /*now*/) noexcept override {
        const detail::uninterrupted scope;
        lease_pointer held = take_lease(caller);
        if (!held || held->inherited()) {
            return;
        }
        if (!held->granted() && on_failure_ == on_failure::refuse) {
            park(std::move(held)); // The caller gave up while in doubt.
            return;
        }
        const nanoseconds hint = detail::shorter(result.verdict.hint().value_or(nanoseconds{}),
                                                 detail::longer(caller.max_hint, longest_hint));
        const std::string_view action = action_for(result, hint > caller.max_hint);
        if (held->settle(action, result.next_delay.value_or(hint), result.verdict.has_progress()) ||
            !held->granted()) {
            return;
        }
        // A worker may exit as soon as its call ends, and a lost ending would repeat the job.
        action == "done" || action == "failed" ? held->insist() : park(std::move(held));
    }

    [[nodiscard]] bool blocks() const noexcept override { return true; }
    [[nodiscard]] bool is_exclusive() const noexcept override { return true; }

private:
    using code = detail::ledger_code;
    using lease_pointer = detail::lease::pointer;

    /// A longer one is more likely a server's mistake, and would lock the job.
    static constexpr std::chrono::hours longest_hint{24};

    static lease_pointer take_lease(ticket& caller) noexcept {
        const auto address = static_cast<std::uintptr_t>(std::exchange(caller.note, 0));
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        return lease_pointer{reinterpret_cast<detail::lease*>(address)};
    }

    static admission leave_lease(ticket& caller, lease_pointer held, admission answer) noexcept {
        caller.note = reinterpret_cast<std::uintptr_t>(held.release());
        return answer;
    }

    static admission refusal(const detail::record::answer& answer, ticket& caller,
                             time_point now) noexcept {
        const time_point end = detail::add(now, answer.wait);
        switch (answer.code) {
        case code::done: return admission::stop(stop_reason::already_done);
        case code::failed: return admission::stop(stop_reason::permanent_failure);
        case code::exhausted: return admission::stop(stop_reason::attempts_exhausted);
        case code::held: return caller.hold_until(end, now);
        case code::leased:
            caller.noted_at = std::max(caller.noted_at, end);
            return admission::wait_until(std::min(
                caller.noted_at, detail::add(now, detail::poll_delay(now - caller.since))));
        default:
            return end < caller.deadline ? admission::wait_until(end)
                                         : admission::stop(stop_reason::out_of_time, answer.wait);
        }
    }

    [[nodiscard]] std::string_view action_for(const report& result,
                                              bool hint_too_long) const noexcept {
        if (result.what == report::fate::unsent || (result.cancelled && refund_cancelled_)) {
            return "refund";
        }
        if (result.what == report::fate::finished && result.verdict.is_success()) {
            return "done";
        }
        if (result.what == report::fate::finished && result.verdict == verdict::fail()) {
            return "failed";
        }
        return hint_too_long ? "hold" : "retry";
    }

    /// Leaves a lease to settle itself, so that the call can go on or end on time.
    void park(lease_pointer held) noexcept {
        detail::notify([&] { // If no thread can start, it expires.
            held->insist_in_background();
            const std::scoped_lock lock{mutex_};
            parked_.remove_if([](const lease_pointer& each) { return each->settled(); });
            parked_.push_back(std::move(held));
        });
    }

    detail::record record_;
    nanoseconds lease_;
    nanoseconds ttl_;
    redis::on_failure on_failure_;
    bool refund_cancelled_;
    std::mutex& mutex_ = detail::fork_safe_mutex();
    std::list<lease_pointer> parked_;
};

}}} // namespace again::AGAIN_ABI::redis

#include <again/detail/epilogue.hpp>
