#pragma once

#include <spdlog/common.h>

#include <string_view>

// The format of the process's log, on standard error. The rest of the server writes to it with `spdlog::info` and the
// like. Every message becomes one line of valid UTF-8, whatever bytes it holds.

namespace sectional {

enum class LogFormat { text, json };

/// Installs the logger. Call it before anything is logged, and again only while no other thread logs.
void start_log(LogFormat format);

/// Logs a message with `fields`, a non-empty JSON object. The text format prints the object after the message, and the
/// JSON format adds its members to the line. `message` must be a constant without braces.
void log_with_fields(spdlog::level::level_enum level, std::string_view message, std::string_view fields);

/// Writes a line regardless of `log/level`. In the text format, the line shows neither time nor level.
void announce(spdlog::level::level_enum level, std::string_view message);

}  // namespace sectional
