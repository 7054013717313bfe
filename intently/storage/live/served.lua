-- Store.add_served for Redis. KEYS[2]: the stream. ARGV[2..4]: the batch, and the most bytes and
-- milliseconds to keep. An entry's `reach` is the size of its batch and all before it.
local stream, batch, most_bytes, most_age = KEYS[2], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
local function time_of(id) return tonumber(string.match(id, '%d+')) end

-- Events come first, so these take at most a tenth of a limited memory.
local info = redis.pcall('INFO', 'memory')
local memory = type(info) == 'string' and tonumber(string.match(info, '\nmaxmemory:(%d+)')) or 0
if memory > 0 then most_bytes = math.min(most_bytes, memory / 10) end

local last = redis.call('XREVRANGE', stream, '+', '-', 'COUNT', 1)[1]
local reach = #batch + (last and tonumber(last[2][4]) or 0)
local now = time_of(redis.call('XADD', stream, '*', 'e', batch, 'reach', reach))
while true do
  local first = redis.call('XRANGE', stream, '-', '+', 'COUNT', 1)[1]
  if not first then return end
  local size, time = reach - tonumber(first[2][4]) + #first[2][2], time_of(first[1])
  if size <= most_bytes and now - time <= most_age then
    -- In case no batch follows. A user without the right to this does without it.
    redis.pcall('PEXPIREAT', stream, time + most_age + 3600 * 1000)
    return
  end
  redis.call('XDEL', stream, first[1])
end
