-- Makes wrk send prepared requests in a loop and check every answer.
-- Arguments: the file of requests, each ended by a NUL; the placeholder that stands for a serial
-- number in them; a marker; the number of times that a right answer holds the marker; and the first
-- serial number.

local ffi = require("ffi")
ffi.cdef("void* malloc(size_t size);")

-- The requests lie outside Lua's heap, which the collector would otherwise walk again and again.
local texts, starts, request_count
local placeholder, serial, serial_format, marker, occurrences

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
  local all = file:read("*a")
  file:close()
  local offsets = { 0 }
  while offsets[#offsets] < #all do offsets[#offsets + 1] = all:find("\0", offsets[#offsets] + 1, true) end
  texts, starts = ffi.cast("char*", ffi.C.malloc(#all)), ffi.cast("int*", ffi.C.malloc(4 * #offsets))
  ffi.copy(texts, all, #all)
  for n, offset in ipairs(offsets) do starts[n - 1] = offset end
  request_count = #offsets - 1
  placeholder = all:find(args[2], 1, true) and args[2]
  -- A serial number is as long as its placeholder, so that Content-Length stays right.
  serial_format = "%0" .. #args[2] .. "d"
  marker, occurrences, serial = args[3], tonumber(args[4]), tonumber(args[5])
end

function request()
  serial = serial + 1
  local n = serial % request_count
  local text = ffi.string(texts + starts[n], starts[n + 1] - starts[n] - 1)
  if not placeholder then return text end
  return table.concat(split(text, placeholder), serial_format:format(serial))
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
