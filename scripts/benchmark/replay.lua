-- Makes wrk send prepared requests in a loop and check every answer.
-- Arguments: the file of requests, each ended by a NUL; the placeholder that stands for a serial
-- number in them; a marker; the number of times that a right answer holds the marker; and the first
-- serial number.

local requests = {}
local serial, serial_format, marker, occurrences

-- Global, so that done() can read them from the thread.
wrong, first_wrong = 0, ""

local function split(text, separator)
  local parts, from = {}, 1
  while true do
    local first, last = text:find(separator, from, true)
    parts[#parts + 1] = text:sub(from, first and first - 1)
    if not first then return parts end
    from = last + 1
  end
end

function init(args)
  local file = assert(io.open(args[1], "rb"))
  local texts = split(file:read("*a"), "\0")
  file:close()
  for n = 1, #texts - 1 do requests[n] = split(texts[n], args[2]) end
  -- A serial number is as long as its placeholder, so that Content-Length stays right.
  serial_format = "%0" .. #args[2] .. "d"
  marker, occurrences, serial = args[3], tonumber(args[4]), tonumber(args[5])
end

function request()
  serial = serial + 1
  local parts = requests[serial % #requests + 1]
  if #parts == 1 then return parts[1] end
  return table.concat(parts, serial_format:format(serial))
end

local function count(text, part)
  local found, at = 0, text:find(part, 1, true)
  while at do
    found, at = found + 1, text:find(part, at + 1, true)
  end
  return found
end

function response(status, _, body)
  if (status ~= 200 and status ~= 201) or count(body, marker) ~= occurrences then
    wrong = wrong + 1
    if wrong == 1 then first_wrong = status .. " " .. body:sub(1, 500) end
  end
end

local worker

function setup(thread)
  worker = thread
end

function done(summary, latency)
  local errors = summary.errors
  io.stderr:write(worker:get("first_wrong"))
  io.write(('{"requests":%d,"microseconds":%d,"p50":%d,"p99":%d,"max":%d,"failures":%d}\n'):format(
    summary.requests, summary.duration, latency:percentile(50), latency:percentile(99), latency.max,
    worker:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout))
end
