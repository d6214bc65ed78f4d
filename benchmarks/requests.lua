-- For wrk: random requests from a file whose lines are a path, then maybe a tab and a JSON body.
local prepared = {}

function init(arguments)
  for line in io.lines(arguments[1]) do
    local path, body = line:match("([^\t]*)\t(.*)")
    local headers = body and { ["Content-Type"] = "application/json" } or {}
    prepared[#prepared + 1] = wrk.format(body and "POST" or "GET", path or line, headers, body)
  end
end

function request()
  return prepared[math.random(#prepared)]
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, failed)
end
