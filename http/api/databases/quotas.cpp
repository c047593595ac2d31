#include <algorithm>

#include "base/json/json_writer.hpp"
#include "base/json/misspelled_members.hpp"
#include "base/text.hpp"
#include "http/api/databases/partitioned.hpp"
#include "http/routing/handlers.hpp"
#include "server/catalog/catalog.hpp"
#include "server/commit/policies.hpp"
#include "server/lifecycle/partition_deleter.hpp"

namespace sectional::handlers {
namespace {

using AccessByKey = std::map<std::string, PartitionAccess>;

void set_quota(AccessByKey& all, const std::string& key, JsonView quota) {
  PartitionKey::parse(key);
  require_known_members("A partition's quota", quota, {"access"});
  const auto* name = std::ranges::find(kAccessNames, quota["access"] ? quota["access"].string_or("") : "open");
  if (name == kAccessNames.end()) throw Error::bad_request("`access` must be open, read_only or closed.");
  const auto access = static_cast<PartitionAccess>(name - kAccessNames.begin());
  access == PartitionAccess::open ? void(all.erase(key)) : void(all[key] = access);
}

Task<Response> change_access(Request& request, std::function<void(AccessByKey&)> change) {
  auto& database = *request.database;
  require_partitioned(database);
  const auto checked = [&](cluster::PolicyRecord& record) {
    change(record.access);
    for (const auto& key : request.node.partition_deleter().keys_being_erased(database)) {
      if (record.access.contains(key) && record.access.at(key) == PartitionAccess::closed) continue;
      throw Error(ErrorKind::conflict, "conflict",
                  "The partition " + excerpt(key) + " stays closed until it has been erased.");
    }
  };
  co_await request.call.offload([&](Budget& /*budget*/) { request.node.catalog().change_policies(database, checked); });
  co_return Response::ok();
}

}  // namespace

Task<Response> get_quotas(Request& request) {
  require_partitioned(*request.database);
  co_return Response::of_json(request.database->policies()->quotas_json());
}

Task<Response> put_quotas(Request& request) {
  const auto body = co_await request.json_body();
  require_known_members("The body", body, {"partitions"});
  const auto partitions = body["partitions"];
  if (partitions && !partitions.is_object()) throw Error::bad_request("`partitions` must be a JSON object.");
  const auto change = [partitions](AccessByKey& all) {
    all.clear();
    for (const auto& [key, quota] : partitions.members()) set_quota(all, key.as_string(), quota);
  };
  co_return co_await change_access(request, change);
}

Task<Response> get_partition_quota(Request& request) {
  require_partitioned(*request.database);
  const auto access = request.database->policies()->access_to(PartitionKey::parse(request.arguments.front()));
  co_return Response::of_json(
      json_object([&](JsonWriter& json) { json.member("access", kAccessNames.at(static_cast<std::size_t>(access))); }));
}

Task<Response> put_partition_quota(Request& request) {
  const auto body = co_await request.json_body();
  const auto change = [&](AccessByKey& all) { set_quota(all, std::string(request.arguments.front()), body); };
  co_return co_await change_access(request, change);
}

}  // namespace sectional::handlers
