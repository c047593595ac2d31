#include "http/request/partition_option.hpp"

#include "server/catalog/database.hpp"

namespace sectional {
namespace {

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
  request.database->traffic().record(request.scope->text());
  request.reset_deadline();
}

void take_partition_option(Request& request, JsonView body) {
  for (const auto& [name, value] : request.target.parameters) {
    if (name == "partition") enter_scope(request, partition_named(request, value));
  }
  if (body) enter_scope(request, scope_named_by(request, body));
}

}  // namespace sectional
