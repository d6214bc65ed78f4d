-- For wrk: requests in turn from a file, whose lines are a path, then maybe a tab and a JSON body.
-- Its arguments are that file, the admin key, and each connection's pause in milliseconds.
local prepared, sent = {}, 0

function init(arguments)
  for line in io.lines(arguments[1]) do
    local path, body = line:match("([^\t]*)\t(.*)")
    local headers = {}
    if body then
      headers = { ["Content-Type"] = "application/json", Authorization = "Bearer " .. arguments[2] }
    end
    prepared[#prepared + 1] = wrk.format(body and "POST" or "GET", path or line, headers, body)
  end
  local pause = tonumber(arguments[3])
  if pause > 0 then
    delay = function() return math.floor(2 * pause * math.random() + 0.5) end
  end
end

function request()
  sent = sent + 1
  return prepared[sent % #prepared + 1]
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, failed)
end
