// Every decision about a job's record.
#pragma once

#include <again/detail/redis/record.hpp>

#include <cstdint>

namespace again { inline namespace AGAIN_ABI { namespace detail {

struct ledger_code {
    enum : std::uint8_t { accepted, done, failed, leased, exhausted, not_yet, lost, held };
};

// The record is "1 STATE ATTEMPTS TOKEN LEASE_END NEXT_ATTEMPT". Version 2 adds the state "held",
// where the next attempt waits for a server's hint. Version 3 adds a last field, RESTORED: the
// attempts made up to the latest progress, which no longer count. The lowest version that will do
// is written. A script does not roll back, so each path writes once, last.
//
// An admit that is accepted answers with RESTORED in place of a wait, and later actions send it
// back.
//
// The worker picks its token, so every action can be sent again when its reply is lost. `count` is
// the most attempts for an admit, and otherwise the number that the admit answered, or 0 if none
// came. A record that counts fewer than that has been lost in a restart or failover, and is put
// back. A success is recorded whoever holds the lease. A refund that overtakes its admit leaves its
// token behind, which voids that admit. An admit that knows of a live lease waits for a missing
// record to be put back.
inline constexpr script ledger_script{"9a2068a89c1500775edfb2222adc6f4d38613bdc", R"lua(
local action, ttl, given, count, span = ARGV[1], ARGV[2] + 0, ARGV[3] + 0, ARGV[4] + 0, ARGV[5] + 0
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local state, attempts, token, lease_end, next_attempt, held, restored = 'open', 0, 0, 0, 0, false, 0
local stored = redis.call('GET', KEYS[1])
if stored then
  local rest
  state, attempts, token, lease_end, next_attempt, rest = stored:match('^(%d %l+) (%d+) (%d+) (%d+) (%d+)(.*)$')
  held = state == '2 held' or state == '3 held'
  restored = state and (state:sub(1, 1) == '3' and rest:match('^ (%d+)$') or state:sub(1, 1) ~= '3' and rest == '' and 0)
  state = restored and ({['1 open'] = 'open', ['1 done'] = 'done', ['1 failed'] = 'failed',
    ['2 held'] = 'open', ['3 open'] = 'open', ['3 held'] = 'open'})[state]
  if not state then
    return redis.error_reply('ERR the key does not hold a version 1, 2 or 3 ledger record')
  end
  attempts, token, lease_end, next_attempt, restored = attempts + 0, token + 0, lease_end + 0, next_attempt + 0, restored + 0
end
local code, mine = 0, token == given
if action == 'admit' then
  if state == 'done' then return {1, 0, 0} end
  if state == 'failed' then return {2, 0, 0} end
  if (mine and lease_end == 0) or (not stored and ARGV[6] == '1') then return {3, 0, 0} end
  if not mine then
    if lease_end > now then return {3, lease_end - now, 0} end
    if attempts - restored >= count then return {4, 0, 0} end
    if next_attempt > now then return {held and 7 or 5, next_attempt - now, 0} end
    attempts = attempts + 1
  end
  token, lease_end, held = given, now + span, false
else
  if not mine and state == 'open' and attempts < count then
    mine, token, attempts, lease_end = true, given, count, now
  end
  if mine then restored = math.max(restored, ARGV[6] + 0) elseif count > 0 then code = 6 end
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
local version, last = 1, ''
if state == 'open' and held then version, state = 2, 'held' end
if (state == 'open' or state == 'held') and restored > 0 then version, last = 3, string.format(' %.0f', restored) end
redis.call('SET', KEYS[1],
  string.format('%d %s %.0f %.0f %.0f %.0f%s', version, state, attempts, token, lease_end, next_attempt, last),
  'PX', string.format('%.0f', math.ceil(keep)))
return {code, restored, attempts}
)lua"};

}}} // namespace again::AGAIN_ABI::detail
