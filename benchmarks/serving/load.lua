-- For wrk. Arguments: a file of bodies, one a line, the samples in each, and the status to expect.
-- Where a body holds "@", every request gets sample ids that were never sent before.
local bodies, samples, expected, sent, thread = {}, 0, 0, 0, nil
local run = os.time()
wrong = 0

function setup(created) thread = created end

function init(arguments)
  for line in io.lines(arguments[1]) do
    local before, after = line:match('^(.-)"@"(.*)$')
    table.insert(bodies, { before or line, after })
  end
  samples, expected = tonumber(arguments[2]), tonumber(arguments[3])
end

function request()
  sent = sent + 1
  local before, after = unpack(bodies[sent % #bodies + 1])
  if not after then return wrk.format("POST", nil, nil, before) end
  local ids = {}
  for row = 1, samples do ids[row] = string.format('"S%d-%08d"', run, sent * samples + row) end
  return wrk.format("POST", nil, nil, before .. table.concat(ids, ",") .. after)
end

function response(status)
  if status ~= expected then wrong = wrong + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = thread:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout
  print(summary.requests, failed, summary.duration, latency:percentile(50), latency:percentile(99))
end
