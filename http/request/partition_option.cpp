#include "http/request/partition_option.hpp"

#include <algorithm>

#include "server/catalog/database.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostListedPartitions = 100;

PartitionKey partition_named(const Request& request, std::string_view name) {
  if (!request.database->partitioned()) throw Error::query_parse("`partition` parameter is not supported in this db");
  if (request.scope && request.scope->text() != name) {
    throw Error::bad_request("Conflicting value for `partition` in query string");
  }
  return PartitionKey::parse(name);
}

}  // namespace

Scope scope_named_by(const Request& request, JsonView options) {
  const auto named = options["partition"];
  if (!named || named.is_null()) return request.scope;
  return partition_named(request, named.is_string() ? named.as_string() : std::string(named.text()));
}

void enter_scope(Request& request, Scope scope) {
  if (request.scope || !scope) return;
  request.scope = std::move(scope);
  request.name_partition(*request.scope);
  request.reset_deadline();
}

void take_partition_option(Request& request, JsonView body) {
  for (const auto& [name, value] : request.target.parameters) {
    if (name == "partition") enter_scope(request, partition_named(request, value));
  }
  if (body) enter_scope(request, scope_named_by(request, body));
}

std::vector<PartitionKey> partitions_listed_in(const Request& request, JsonView body) {
  const auto list = body["partitions"];
  if (!list) return {};
  if (!request.database->partitioned()) throw Error::query_parse("`partitions` is not supported in this db");
  if (request.scope) throw Error::bad_request("A query has either one partition or a list of `partitions`.");
  if (!list.is_array_of_strings() || list.elements().empty() || list.at(kMostListedPartitions)) {
    throw Error::bad_request("`partitions` must be an array of 1 to " + std::to_string(kMostListedPartitions) +
                             " partition keys.");
  }
  std::vector<PartitionKey> keys;
  for (const auto& name : list.strings()) keys.push_back(PartitionKey::parse(name));
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return keys;
}

void take_partition_list(Request& request, JsonView body) {
  refuse_partition_list(request, {});
  if (!body["partitions"]) return;
  request.partitions = partitions_listed_in(request, body);
  for (const auto& partition : request.partitions) request.name_partition(partition);
  request.reset_deadline();
}

void refuse_partition_list(const Request& request, JsonView options) {
  const auto is_list = [](const auto& parameter) { return parameter.first == "partitions"; };
  if (!options["partitions"] && std::ranges::none_of(request.target.parameters, is_list)) return;
  throw Error::bad_request("`partitions` goes in the body of a single POST to _find, _aggregate, _all_docs or a view.");
}

}  // namespace sectional
