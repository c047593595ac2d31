#pragma once

namespace sectional {
class JsonWriter;
class Node;
}  // namespace sectional

namespace sectional::handlers {

/// Adds an entry of `_active_tasks` for each running replication.
void put_replication_tasks(JsonWriter& json, Node& node);

}  // namespace sectional::handlers
