#include <algorithm>

#include "base/json/misspelled_members.hpp"
#include "base/text.hpp"
#include "http/api/databases/partitioned.hpp"
#include "http/routing/handlers.hpp"
#include "server/catalog/catalog.hpp"
#include "server/commit/policies.hpp"
#include "server/lifecycle/partition_deleter.hpp"

namespace sectional::handlers {
namespace {

using cluster::PolicyRecord;

constexpr std::int64_t kHighestRate = 1'000'000'000;

std::optional<std::uint64_t> limit_in(JsonView quota, const std::string& name, std::int64_t most) {
  const auto value = quota[name];
  if (!value) return std::nullopt;
  const auto limit = value.as_integer().value_or(-1);
  if (limit < 0 || limit > most)
    throw Error::bad_request("`" + name + "` must be a whole number up to " + std::to_string(most) +
                             ", or 0 for no limit.");
  return limit;
}

Quota limits_in(JsonView quota) {
  return {limit_in(quota, "requests_per_second", kHighestRate), limit_in(quota, "max_bytes", std::int64_t{1} << 53)};
}

void set_quota(PolicyRecord& record, const std::string& key, JsonView quota) {
  PartitionKey::parse(key);
  require_known_members("A partition's quota", quota, {"access", "requests_per_second", "max_bytes"});
  const auto* name = std::ranges::find(kAccessNames, quota["access"] ? quota["access"].string_or("") : "open");
  if (name == kAccessNames.end()) throw Error::bad_request("`access` must be open, read_only or closed.");
  const auto access = static_cast<PartitionAccess>(name - kAccessNames.begin());
  access == PartitionAccess::open ? void(record.access.erase(key)) : void(record.access[key] = access);
  const auto limits = limits_in(quota);
  limits.empty() ? void(record.quotas.erase(key)) : void(record.quotas[key] = limits);
}

Task<Response> change_quotas(Request& request, std::function<void(PolicyRecord&)> change) {
  auto& database = *request.database;
  require_partitioned(database);
  const auto checked = [&](PolicyRecord& record) {
    change(record);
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
  require_known_members("The body", body, {"default", "partitions"});
  if (body["default"])
    require_known_members("The default quota", body["default"], {"requests_per_second", "max_bytes"});
  const auto partitions = body["partitions"];
  if (partitions && !partitions.is_object()) throw Error::bad_request("`partitions` must be a JSON object.");
  const auto change = [partitions, limits = limits_in(body["default"])](PolicyRecord& record) {
    record.default_quota = limits;
    record.access.clear();
    record.quotas.clear();
    for (const auto& [key, quota] : partitions.members()) set_quota(record, key.as_string(), quota);
  };
  co_return co_await change_quotas(request, change);
}

Task<Response> get_partition_quota(Request& request) {
  require_partitioned(*request.database);
  co_return Response::of_json(request.database->policies()->quota_json(PartitionKey::parse(request.arguments.front())));
}

Task<Response> put_partition_quota(Request& request) {
  const auto body = co_await request.json_body();
  const auto change = [&](PolicyRecord& record) { set_quota(record, std::string(request.arguments.front()), body); };
  co_return co_await change_quotas(request, change);
}

}  // namespace sectional::handlers
