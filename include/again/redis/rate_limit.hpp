// A rate limit shared through Redis, for fleets whose processes each have too few callers for a
// pacer.
#pragma once

#include <again/core/guard.hpp>
#include <again/redis/record.hpp>

#include <string>
#include <string_view>
#include <utility>

namespace again::inline AGAIN_ABI {
namespace detail {

// The record is "1 BOOKED USED HOLD": where the slots handed out end, where those really used end,
// and the end of a hint. A caller that has already queued at another guard may take a booked slot
// that is going unused; otherwise two limits could pass callers back and forth for ever.
inline constexpr script rate_limit_script{"75659dadb361a14c796eefd69aee742a7e16cfb2", R"lua(
local action, span, slot = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local booked, used, hold = 0, 0, 0
local stored = redis.call('GET', KEYS[1])
if stored then
  booked, used, hold = stored:match('^1 (%d+) (%d+) (%d+)$')
  if not booked then
    return redis.error_reply('ERR the key does not hold a version 1 rate limit record')
  end
  booked, used, hold = booked + 0, used + 0, hold + 0
end
local wait = 0
if action == 'hold' then
  hold = math.max(hold, now + span)
  booked = math.max(booked, hold)
elseif action == 'leave' or action == 'refund' then
  if booked == slot + span then booked = math.max(slot, hold) end
  if action == 'refund' then used = math.max(0, used - span) end
elseif hold - now > tonumber(ARGV[4]) then
  return {1, hold - now, 0}
elseif slot > 0 and slot >= hold then
  wait = math.max(slot, used - span) - now
  if wait > 0 then return {0, wait, slot} end
  wait, used = 0, math.max(used, now) + span
else
  slot = math.max(booked, now)
  wait = slot - now
  if action == 'rejoin' and math.max(used, hold) <= now then wait = 0 end
  if wait >= tonumber(ARGV[5]) then return {2, wait, 0} end
  booked = slot + span
  if wait == 0 then used = math.max(used, now) + span end
end
redis.call('SET', KEYS[1], string.format('1 %.0f %.0f %.0f', booked, used, hold),
  'PX', string.format('%.0f', (math.max(booked, used, now) - now) / 1000 + 60000))
return {0, wait, slot}
)lua"};

} // namespace detail

namespace redis {

/// Hands out evenly spaced slots to every process that uses the same name. A hint that one of them
/// sees holds them all, and they come back paced.
class rate_limit final : public guard {
public:
    struct settings {
        double rate = 0; ///< in units of `options.cost` a second; there is no default
        std::string prefix = "again:";
        redis::on_failure on_failure = on_failure::allow; ///< or `refuse`, with `refused`
        error_observer on_error{};
    };

    rate_limit(client& redis, std::string_view name, settings given)
        : record_{redis, detail::rate_limit_script, given.prefix.append("rate:").append(name),
                  std::move(given.on_error)},
          rate_{given.rate}, on_failure_{given.on_failure} {
        detail::require(!name.empty(), "again: the rate limit's name must not be empty");
        detail::require(given.rate > 0, "again: the rate limit's rate must be positive");
    }

    /// The ticket's note is its slot, on the server's clock. It is noted at the time when that is
    /// due, or at `sent` once it is used.
    admission admit(ticket& caller, time_point now) override {
        if (caller.note != 0 && now < caller.noted_at) {
            return admission::wait_until(caller.noted_at);
        }
        const auto answer =
            record_.run(caller.since < now && caller.note == 0 ? "rejoin" : "join", span(caller),
                        caller.note, detail::stored_micros(caller.max_hint),
                        detail::stored_micros(detail::until(caller.deadline, now)));
        caller.note = answer.number;
        if (answer.failed()) {
            return on_failure_ == on_failure::allow ? admission::go() : admission::stop();
        }
        if (answer.code != booked) {
            return admission::stop(answer.code == held_too_long ? stop_reason::hint_too_long
                                                                : stop_reason::out_of_time,
                                   answer.wait);
        }
        caller.noted_at = answer.wait.count() == 0 ? sent : detail::add(now, answer.wait);
        return caller.noted_at == sent ? admission::go() : admission::wait_until(caller.noted_at);
    }

    void release(ticket& caller, const report& result, time_point /*now*/) noexcept override {
        if (result.what == report::fate::unsent && caller.note != 0) {
            record_.run(caller.noted_at == sent ? "refund" : "leave", span(caller), caller.note);
        } else if (const auto hint = result.verdict.hint(); hint > nanoseconds{}) {
            record_.run("hold", detail::stored_micros(detail::shorter(*hint, caller.max_hint)), 0);
        }
    }

    [[nodiscard]] bool blocks() const noexcept override { return true; }

private:
    enum code : std::uint8_t { booked, held_too_long, too_late };
    static constexpr time_point sent = time_point::min();

    /// The length of the caller's slot, in microseconds.
    [[nodiscard]] std::int64_t span(const ticket& caller) const noexcept {
        return detail::stored_micros(duration{std::chrono::duration<double>{caller.cost / rate_}});
    }

    detail::record record_;
    double rate_;
    redis::on_failure on_failure_;
};

} // namespace redis
} // namespace again::inline AGAIN_ABI
