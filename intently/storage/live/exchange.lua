-- Store.exchange for Redis. Entries are laid out as entries.py says.
-- KEYS[2..]: a profile and its stream for each owner that is written; then the profiles to read.
-- ARGV[2..]: the number of owners written; then for each of those owners a count, and that many
--       writes: an entry, a record, and the key of an entry that it may repeat.
-- Returns how many entries were new, or why Redis takes no writes; then the profiles.
local HEADER, EVENTS, BYTES, LIFETIME = $header, $events, $bytes, '$lifetime'
local written = tonumber(ARGV[2])

-- After a restore, profiles begin with its stamp of 16 bytes. Those from before count as empty.
local function read(key)
  local value = redis.call('GET', key) or ''
  local found = string.sub(value, 1, 8) == 'restored' and string.sub(value, 1, 16) or ''
  if found ~= stamp then return '' end
  return stamp == '' and value or string.sub(value, 17)
end

local function keep_latest(profile)
  if #profile <= EVENTS * HEADER then return profile end
  local starts, times, count, at, in_order = {}, {}, 0, 1, true
  while at <= #profile do
    local time, length = struct.unpack('<i8xxxxxxxxxI2', profile, at + 8)
    in_order = in_order and (count == 0 or times[count] <= time)
    count = count + 1
    starts[count], times[count] = at, time
    at = at + HEADER + length
  end
  if count <= EVENTS and #profile <= BYTES then return profile end
  if in_order then
    local first = math.max(count - EVENTS + 1, 1)
    while at - starts[first] > BYTES do first = first + 1 end
    return string.sub(profile, starts[first])
  end
  starts[count + 1] = at
  local order, parts = {}, {}
  for index = 1, count do order[index] = index end
  table.sort(order, function(a, b) return times[a] < times[b] or (times[a] == times[b] and a < b) end)
  for place = 1, count do
    parts[place] = string.sub(profile, starts[order[place]], starts[order[place] + 1] - 1)
  end
  return keep_latest(table.concat(parts))
end

local function is_retry(entry, profile, repeats)
  local at = repeats ~= '' and string.find(profile, repeats, 1, true)
  return at and struct.unpack('<i8', entry, 9) - struct.unpack('<i8', profile, at + 8) <= $retry_window
end

local function write()
  local accepted, argument = 0, 3
  for owner = 1, written do
    local profile = read(KEYS[2 * owner])
    local added, seen = {}, {}
    for _ = 1, tonumber(ARGV[argument]) do
      local entry, record = ARGV[argument + 1], ARGV[argument + 2]
      local key = string.sub(entry, 1, 8)
      local retry = is_retry(entry, profile, ARGV[argument + 3])
      local new = not retry and not seen[key] and not string.find(profile, key, 1, true)
      if new or (not retry and string.byte(entry, $kind_at + 1) == $purchase) then
        -- The stream comes first: an error does not undo earlier writes, and a profile that held
        -- the key alone would turn the client's retry into a lost event.
        local done = redis.pcall('XADD', KEYS[2 * owner + 1], '*', 'e', record)
        if type(done) == 'table' then return done.err end
      end
      if new then seen[key], added[#added + 1] = true, entry end
      argument = argument + 3
    end
    argument = argument + 1
    if #added > 0 then
      profile = stamp .. keep_latest(profile .. table.concat(added))
      redis.call('SET', KEYS[2 * owner], profile, 'EX', LIFETIME)
      accepted = accepted + #added
    end
  end
  return accepted
end

local reply = {write()}
for index = 2 * written + 2, #KEYS do
  reply[#reply + 1] = read(KEYS[index])
end
return reply
