#pragma once

#include <map>

#include "base/error.hpp"
#include "http/message/message.hpp"

namespace sectional {

class JsonWriter;

int status_of(ErrorKind kind);

/// Writes the `error` and `reason` members. Every error that a client reads passes through here, so this is also where
/// refusals by a limit are counted.
void put_error_members(JsonWriter& json, const Error& error);
Response error_response(const Error& error);

/// Counts an error sent to a client, if a limit caused it. Any thread may call it.
void count_if_refusal(const Error& error);

/// For each limit, how many requests and batched documents it has refused since the process started.
std::map<std::string_view, std::uint64_t> read_refusals();

}  // namespace sectional
