-- Store.add_served for Redis. KEYS: the stream. ARGV: the batch, and the most bytes and
-- milliseconds to keep. An entry's `reach` is the size of its batch and all before it.
local stream, most_bytes, most_age = KEYS[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local function time_of(id) return tonumber(string.match(id, '%d+')) end

local last = redis.call('XREVRANGE', stream, '+', '-', 'COUNT', 1)[1]
local reach = #ARGV[1] + (last and tonumber(last[2][4]) or 0)
local now = time_of(redis.call('XADD', stream, '*', 'e', ARGV[1], 'reach', reach))
while true do
  local first = redis.call('XRANGE', stream, '-', '+', 'COUNT', 1)[1]
  if not first then return end
  local size = reach - tonumber(first[2][4]) + #first[2][2]
  if size <= most_bytes and now - time_of(first[1]) <= most_age then return end
  redis.call('XDEL', stream, first[1])
end
