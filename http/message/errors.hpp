#pragma once

#include "base/error.hpp"
#include "http/message/message.hpp"

namespace sectional {

class JsonWriter;

/// Writes the `error` and `reason` members. Every error that a client reads passes through here, so this is also where
/// refusals by a limit are counted.
void put_error_members(JsonWriter& json, const Error& error);
Response error_response(const Error& error);

}  // namespace sectional
