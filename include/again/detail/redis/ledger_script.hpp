// Every decision about a job's record.
#pragma once

#include <again/detail/redis/record.hpp>

#include <cstdint>

namespace again { inline namespace AGAIN_ABI { namespace detail {

struct ledger_code {
    enum : std::uint8_t { accepted, done, failed, leased, exhausted, not_yet, lost, held };
};

// The record is "1 STATE ATTEMPTS TOKEN LEASE_END NEXT_ATTEMPT". Version 2 adds only the state
// "held", where the next attempt waits for a server's hint, and is written only with that. A script
// does not roll back, so each path writes once, last.
//
// The worker picks its token, so every action can be sent again when its reply is lost. `count` is
// the most attempts for an admit, and otherwise the number that the admit answered, or 0 if none
// came. A record that counts fewer than that has been lost in a restart or failover, and is put
// back. A success is recorded whoever holds the lease. A refund that overtakes its admit leaves its
// token behind, which voids that admit. An admit that knows of a live lease waits for a missing
// record to be put back.
inline constexpr script ledger_script{"9f944e07cb4b53e762186c33217883d19c427e49", R"lua(
local action, ttl, given, count, span = ARGV[1], ARGV[2] + 0, ARGV[3] + 0, ARGV[4] + 0, ARGV[5] + 0
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local state, attempts, token, lease_end, next_attempt, held = 'open', 0, 0, 0, 0, false
local stored = redis.call('GET', KEYS[1])
if stored then
  state, attempts, token, lease_end, next_attempt = stored:match('^(%d %l+) (%d+) (%d+) (%d+) (%d+)$')
  held = state == '2 held'
  state = ({['1 open'] = 'open', ['1 done'] = 'done', ['1 failed'] = 'failed', ['2 held'] = 'open'})[state or '']
  if not state then
    return redis.error_reply('ERR the key does not hold a version 1 or 2 ledger record')
  end
  attempts, token, lease_end, next_attempt = attempts + 0, token + 0, lease_end + 0, next_attempt + 0
end
local code, mine = 0, token == given
if action == 'admit' then
  if state == 'done' then return {1, 0, 0} end
  if state == 'failed' then return {2, 0, 0} end
  if (mine and lease_end == 0) or (not stored and ARGV[6] == '1') then return {3, 0, 0} end
  if not mine then
    if lease_end > now then return {3, lease_end - now, 0} end
    if attempts >= count then return {4, 0, 0} end
    if next_attempt > now then return {held and 7 or 5, next_attempt - now, 0} end
    attempts = attempts + 1
  end
  token, lease_end, held = given, now + span, false
else
  if not mine and state == 'open' and attempts < count then
    mine, token, attempts, lease_end = true, given, count, now
  end
  if not mine and count > 0 then code = 6 end
  if action == 'done' then state, lease_end = 'done', 0
  elseif action == 'refund' and count == 0 and lease_end == 0 then token = given
  elseif not mine or lease_end == 0 then return {code, 0, 0}
  elseif action == 'renew' then lease_end = now + span
  elseif action == 'refund' then attempts, lease_end = attempts - 1, 0
  elseif action == 'retry' or action == 'hold' then
    next_attempt, lease_end, held = now + span, 0, action == 'hold'
  else state, lease_end = 'failed', 0 end
end
local keep = (math.max(lease_end, next_attempt, now) - now + ttl) / 1000
redis.call('SET', KEYS[1],
  string.format('%s %d %.0f %.0f %.0f', held and state == 'open' and '2 held' or '1 ' .. state,
    attempts, token, lease_end, next_attempt),
  'PX', string.format('%.0f', math.ceil(keep)))
return {code, 0, attempts}
)lua"};

}}} // namespace again::AGAIN_ABI::detail
