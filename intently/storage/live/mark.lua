-- Comes before the other scripts, so that checking the mark and using the store are one step.
-- KEYS[1] is the mark: the shop's id and, after a restore, a stamp. ARGV[1] is the caller's id.
local mark = redis.call('GET', KEYS[1])
if not mark then return {err = 'UNMARKED store'} end
local shop, stamp = string.match(mark, '^(%S*) ?(.*)$')
if shop ~= ARGV[1] then return {err = 'OTHERSHOP store'} end
