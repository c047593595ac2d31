#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "server/catalog/database.hpp"
#include "server/commit/policies.hpp"
#include "server/rights/security.hpp"

namespace sectional::handlers {

Task<Response> memberships(Request& request) {
  const auto& database = *request.database;
  const auto& user = request.author.user;
  const auto security = database.security();
  const auto policies = database.policies();
  const auto keys = database.partitioned() ? security->partitions_of(user) : std::vector<PartitionKey>();
  co_return Response::of_json(json_object([&](JsonWriter& json) {
    json.key("rows").begin_array();
    for (const auto& key : keys) {
      const auto access = policies->access_to(key);
      if (access == PartitionAccess::closed) continue;
      const bool writes = access == PartitionAccess::open && security->rights_in(user, {&key, 1}).has(Rights::write);
      json.begin_object().member("partition", key.text()).member("writable", writes).end_object();
    }
    json.end_array();
  }));
}

}  // namespace sectional::handlers
