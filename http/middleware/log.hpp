#pragma once

#include <spdlog/common.h>

#include <string_view>

// The form of the process's log, on standard error. The rest of the server writes to it with `spdlog::info` and the
// like. Whatever a message holds, it makes one line of UTF-8.

namespace sectional {

enum class LogFormat { text, json };

/// Call it before anything is logged, and again only while no other thread logs.
void start_log(LogFormat format);

/// `fields` is a JSON object with some members. In text it follows the message, and in JSON its members join the
/// line's. The message is a constant without braces.
void log_with_fields(spdlog::level::level_enum level, std::string_view message, std::string_view fields);

/// Writes a line whatever `log/level` is. In text it has neither time nor level.
void announce(spdlog::level::level_enum level, std::string_view message);

}  // namespace sectional
