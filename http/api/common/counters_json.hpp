#pragma once

#include <optional>

#include "base/json/json_writer.hpp"
#include "storage/shard/records.hpp"

namespace sectional {

/// Writes the members `doc_count`, `doc_del_count` and `sizes`.
inline void put_counters(JsonWriter& json, const Counters& counters, std::optional<std::uint64_t> file_bytes = {}) {
  json.member("doc_count", counters.documents).member("doc_del_count", counters.deleted).key("sizes").begin_object();
  if (file_bytes) json.member("file", *file_bytes);
  if (counters.local_bytes > 0) json.member("local", counters.local_bytes);
  json.member("external", counters.external_bytes).member("active", counters.active_bytes).end_object();
}

}  // namespace sectional
