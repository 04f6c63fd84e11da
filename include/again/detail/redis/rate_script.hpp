// Every decision about a shared rate limit's record.
#pragma once

#include <again/detail/redis/record.hpp>

namespace again { inline namespace AGAIN_ABI { namespace detail {

// The record is "2 BOOKED USED HOLD" and any gaps as "START END": where the slots handed out end,
// where those really used end, the end of a hint, and the slots given back, in order. Version 1 is
// the same with no gaps. Only the first 64 gaps are kept, so that each call takes bounded time.
//
// A caller that has already queued at another guard may take a booked slot that is going unused;
// otherwise two limits could pass callers back and forth for ever.
inline constexpr script rate_limit_script{"2130cfa615a54b4e3fb9e9dbbee88570831c0150", R"lua(
local action, span, slot = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local booked, used, hold, gaps = 0, 0, 0, {}
local stored = redis.call('GET', KEYS[1])
if stored then
  local version, rest
  version, booked, used, hold, rest = stored:match('^([12]) (%d+) (%d+) (%d+)(.*)$')
  if not version or (version == '1' and rest or rest:gsub(' %d+ %d+', '')) ~= '' then
    return redis.error_reply('ERR the key does not hold a version 1 or 2 rate limit record')
  end
  booked, used, hold = booked + 0, used + 0, hold + 0
  for from, to in rest:gmatch(' (%d+) (%d+)') do
    from = math.max(from + 0, now, hold)
    if from < to + 0 then gaps[#gaps + 1] = {from, to + 0} end
  end
end

local function give_back(from, to)
  local kept = {}
  for _, gap in ipairs(gaps) do
    if gap[2] < from or gap[1] > to then kept[#kept + 1] = gap
    else from, to = math.min(from, gap[1]), math.max(to, gap[2]) end
  end
  if to >= booked then booked = math.max(math.min(booked, from), hold)
  else kept[#kept + 1] = {from, to} end
  table.sort(kept, function(a, b) return a[1] < b[1] end)
  kept[65], gaps = nil, kept
end

local wait = 0
if action == 'hold' then
  hold = math.max(hold, now + span)
  booked = math.max(booked, hold)
elseif action == 'charge' then
  booked, used = math.max(booked, now) + span, math.max(used, now) + span
elseif action == 'credit' then
  booked, used = math.max(booked - span, hold, 0), math.max(used - span, 0)
  while #gaps > 0 and gaps[#gaps][2] > booked do gaps[#gaps] = nil end
elseif action == 'leave' or action == 'refund' then
  if slot >= hold then give_back(slot, slot + span) end
  if action == 'refund' then used = math.max(0, used - span) end
elseif hold - now > tonumber(ARGV[4]) then
  return {1, hold - now, 0}
elseif slot > 0 and slot >= hold then
  wait = math.max(slot, used - span) - now
  if wait > 0 then return {0, wait, slot} end
  wait, used = 0, math.max(used, now) + span
else
  slot = nil
  for _, gap in ipairs(gaps) do
    if not slot and gap[2] - gap[1] >= span then slot, gap[1] = gap[1], gap[1] + span end
  end
  slot = slot or math.max(booked, now)
  wait = slot - now
  if action == 'rejoin' and math.max(used, hold) <= now then wait = 0 end
  if wait >= tonumber(ARGV[5]) then return {2, wait, 0} end
  booked = math.max(booked, slot + span)
  if wait == 0 then used = math.max(used, now) + span end
end
local text = string.format('2 %.0f %.0f %.0f', booked, used, hold)
for _, gap in ipairs(gaps) do text = text .. string.format(' %.0f %.0f', gap[1], gap[2]) end
redis.call('SET', KEYS[1], text,
  'PX', string.format('%.0f', (math.max(booked, used, now) - now) / 1000 + 60000))
return {0, wait, slot}
)lua"};

}}} // namespace again::AGAIN_ABI::detail
