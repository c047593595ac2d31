#pragma once

#include "base/json/json_writer.hpp"
#include "http/request/request.hpp"

namespace sectional::handlers {

/// Adds an entry of `_active_tasks` for each running replication.
void put_replication_tasks(JsonWriter& json, Node& node);

/// The other node that has the job of that id, if any has.
Task<std::optional<std::string>> node_with_job(Request& request, const std::string& id);

}  // namespace sectional::handlers
