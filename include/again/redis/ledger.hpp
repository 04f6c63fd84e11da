// An attempt ledger. A worker that crashes forgets its attempts, so a job that kills its worker is
// retried for ever. The ledger counts each attempt in Redis before it runs.
#pragma once

#include <again/core/guard.hpp>
#include <again/redis/record.hpp>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

namespace again::inline AGAIN_ABI {
namespace detail {

// The record is "1 STATE ATTEMPTS TOKEN LEASE_END NEXT_ATTEMPT". A script does not roll back, so
// each path writes once, last.
inline constexpr script ledger_script{"d7bb8417fec6a6a78a49885addc6677209fa19e6", R"lua(
local action, ttl = ARGV[1], tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local state, attempts, token, lease_end, next_attempt = 'open', 0, 0, 0, 0
local stored = redis.call('GET', KEYS[1])
if stored then
  state, attempts, token, lease_end, next_attempt = stored:match('^1 (%l+) (%d+) (%d+) (%d+) (%d+)$')
  if state ~= 'open' and state ~= 'done' and state ~= 'failed' then
    return redis.error_reply('ERR the key does not hold a version 1 ledger record')
  end
  attempts, token, lease_end, next_attempt = attempts + 0, token + 0, lease_end + 0, next_attempt + 0
end
if action == 'admit' then
  if state == 'done' then return {1, 0, 0} end
  if state == 'failed' then return {2, 0, 0} end
  if lease_end > now then return {3, lease_end - now, 0} end
  if attempts >= tonumber(ARGV[3]) then return {4, 0, 0} end
  if next_attempt > now then return {5, next_attempt - now, 0} end
  attempts, token, lease_end = attempts + 1, math.max(now, token + 1), now + ARGV[4]
else
  if lease_end == 0 or token ~= tonumber(ARGV[3]) then return {0, 0, 0} end
  lease_end = 0
  if action == 'refund' then attempts = attempts - 1
  elseif action == 'retry' then next_attempt = now + ARGV[4]
  else state = action end
end
local keep = (math.max(lease_end, next_attempt, now) - now + ttl) / 1000
redis.call('SET', KEYS[1],
  string.format('1 %s %d %.0f %.0f %.0f', state, attempts, token, lease_end, next_attempt),
  'PX', string.format('%.0f', math.ceil(keep)))
return {0, 0, token}
)lua"};

} // namespace detail

namespace redis {

/// Holds one job to the call's `max_attempts`, across restarts and any number of workers, one at a
/// time. Delivery is at least once: a worker that dies after the work but before recording it, or
/// outlives its lease, lets the job run again.
class ledger final : public guard {
public:
    struct settings {
        /// Longer than an attempt can take. After it, another worker may start.
        duration lease = std::chrono::minutes{1};
        /// How long a record is kept after the later of its lease's end and its next attempt.
        duration ttl = std::chrono::hours{24 * 7};
        std::string prefix = "again:";
        redis::on_failure on_failure = on_failure::refuse; ///< with `ledger_unavailable`
        error_observer on_error{};
    };

    ledger(client& redis, std::string_view job) : ledger{redis, job, settings{}} {}

    ledger(client& redis, std::string_view job, settings given)
        : record_{redis, detail::ledger_script, given.prefix.append("ledger:").append(job),
                  std::move(given.on_error)},
          lease_{detail::stored_micros(given.lease)}, ttl_{detail::stored_micros(given.ttl)},
          on_failure_{given.on_failure} {
        detail::require(!job.empty(), "again: the ledger's job key must not be empty");
        detail::require(given.lease.count() > 0, "again: the ledger's lease must be positive");
        detail::require(given.ttl.count() > 0, "again: the ledger's ttl must be positive");
    }

    admission admit(ticket& caller, time_point now) override {
        const auto answer = record_.run("admit", ttl_, caller.max_attempts, lease_);
        if (!answer) {
            return on_failure_ == on_failure::allow
                       ? admission::go()
                       : admission::stop(stop_reason::ledger_unavailable);
        }
        const time_point end = detail::add(now, answer->wait);
        switch (answer->code) {
        case admitted: caller.note = answer->token; return admission::go();
        case done: return admission::stop(stop_reason::already_done);
        case failed: return admission::stop(stop_reason::permanent_failure);
        case exhausted: return admission::stop(stop_reason::attempts_exhausted);
        case leased:
            return admission::wait_until(
                std::min(end, detail::add(now, poll_delay(now - caller.since))));
        default:
            return end < caller.deadline ? admission::wait_until(end)
                                         : admission::stop(stop_reason::out_of_time, answer->wait);
        }
    }

    void release(ticket& caller, const report& result, time_point /*now*/) noexcept override {
        if (caller.note == 0) {
            return;
        }
        const nanoseconds hint =
            detail::shorter(result.verdict.hint().value_or(nanoseconds{}), caller.max_hint);
        const auto record = [&] {
            return record_.run(action_for(result), ttl_, caller.note,
                               detail::stored_micros(result.next_delay.value_or(hint)));
        };
        if (!record()) {
            record(); // The token makes a repeat harmless, and a lost success would repeat the job.
        }
    }

    [[nodiscard]] bool blocks() const noexcept override { return true; }

private:
    enum code : std::uint8_t { admitted, done, failed, leased, exhausted, not_yet };

    /// Another machine cannot wake us, so we ask again: soon for a short job, seldom for a long
    /// one.
    static nanoseconds poll_delay(nanoseconds waited) noexcept {
        return std::clamp<nanoseconds>(waited / 4, std::chrono::milliseconds{10},
                                       std::chrono::seconds{1});
    }

    static std::string_view action_for(const report& result) noexcept {
        if (result.what == report::fate::unsent) {
            return "refund";
        }
        if (result.what == report::fate::abandoned || result.verdict.is_retry()) {
            return "retry";
        }
        return result.verdict.is_success() ? "done" : "failed";
    }

    detail::record record_;
    std::int64_t lease_; // both in microseconds
    std::int64_t ttl_;
    redis::on_failure on_failure_;
};

} // namespace redis
} // namespace again::inline AGAIN_ABI
