-- Store.exchange for Redis. Entries are laid out as entries.py says.
-- KEYS: a profile and its stream for each owner that is written; then the profiles to read.
-- ARGV: lifetime in seconds, events kept, owners written; then for each of those owners a count,
--       and that many pairs of entry and record.
local HEADER = 27
local lifetime, kept, written = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])

local function keep_latest(profile)
  if #profile <= kept * HEADER then return profile end
  local starts, times, at, in_order = {}, {}, 1, true
  while at <= #profile do
    local time, _, _, length = struct.unpack('<i8i8BI2', profile, at + 8)
    local count = #starts
    in_order = in_order and (count == 0 or times[count] <= time)
    starts[count + 1], times[count + 1] = at, time
    at = at + HEADER + length
  end
  local count = #starts
  if count <= kept then return profile end
  if in_order then return string.sub(profile, starts[count - kept + 1]) end
  starts[count + 1] = at
  local order, parts = {}, {}
  for index = 1, count do order[index] = index end
  table.sort(order, function(a, b) return times[a] < times[b] or (times[a] == times[b] and a < b) end)
  for place = count - kept + 1, count do
    parts[#parts + 1] = string.sub(profile, starts[order[place]], starts[order[place] + 1] - 1)
  end
  return table.concat(parts)
end

local reply, argument = {0}, 4
for owner = 1, written do
  local profile = redis.call('GET', KEYS[2 * owner - 1]) or ''
  local added, seen = {}, {}
  for _ = 1, tonumber(ARGV[argument]) do
    local entry, record = ARGV[argument + 1], ARGV[argument + 2]
    local key = string.sub(entry, 1, 8)
    if not seen[key] and not string.find(profile, key, 1, true) then
      -- The stream comes first: an error does not undo earlier writes, and a profile that held
      -- the key alone would turn the client's retry into a lost event.
      redis.call('XADD', KEYS[2 * owner], '*', 'e', record)
      seen[key], added[#added + 1] = true, entry
    end
    argument = argument + 2
  end
  argument = argument + 1
  if #added > 0 then
    redis.call('SET', KEYS[2 * owner - 1], keep_latest(profile .. table.concat(added)), 'EX', lifetime)
    reply[1] = reply[1] + #added
  end
end
for index = 2 * written + 1, #KEYS do
  reply[#reply + 1] = redis.call('GET', KEYS[index]) or ''
end
return reply
