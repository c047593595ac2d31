#include "server/replication_spec/spec.hpp"

#include <algorithm>

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "base/near_miss.hpp"
#include "base/text.hpp"
#include "config/settings.hpp"
#include "query/mango/selector/selector.hpp"
#include "server/rights/security.hpp"

namespace sectional::replicator {
namespace {

/// Members that are read elsewhere, and those of CouchDB that change nothing here.
constexpr auto kOtherMembers = std::to_array<std::string_view>(
    {"cancel", "replication_id", "_replication_id", "_local_id", "owner", "owner_roles", "user_ctx", "http_connections",
     "socket_options", "use_bulk_get", "worker_processes"});
constexpr auto kTargetParameters =
    std::to_array<std::string_view>({"q", "n", "partitioned", "placement", "default_index_scope"});
constexpr auto kUserMembers = std::to_array<std::string_view>({"name", "roles"});

void refuse_near_misses(std::string_view noun, JsonView object, std::span<const std::string_view> known) {
  for (const auto& member : object.members()) refuse_near_miss(noun, member.name.as_string(), known);
}

void refuse_misspelt_members(JsonView json) {
  std::vector<std::string_view> known(kSpecMembers.begin(), kSpecMembers.end());
  known.insert(known.end(), kProxyMembers.begin(), kProxyMembers.end());
  known.insert(known.end(), kOtherMembers.begin(), kOtherMembers.end());
  refuse_near_misses("member", json, known);
  refuse_near_misses("`create_target_params` member", json["create_target_params"], kTargetParameters);
  refuse_near_misses("`user_ctx` member", json["user_ctx"], kUserMembers);
}

Error invalid(std::string_view name, const std::string& expected) {
  return Error::bad_request("`" + std::string(name) + "` must be " + expected + ".");
}

/// An option's value. A null counts as missing.
JsonView option(JsonView json, std::string_view name) {
  const auto value = json[name];
  return value.is_null() ? JsonView() : value;
}

bool flag(JsonView json, std::string_view name, bool otherwise) {
  const auto value = option(json, name);
  if (value && !value.is_bool()) throw invalid(name, "true or false");
  return value ? value.is_true() : otherwise;
}

std::optional<std::uint64_t> count(JsonView json, std::string_view name, std::uint64_t min, std::uint64_t max) {
  const auto value = option(json, name);
  if (!value) return std::nullopt;
  const auto number = parse_integer<std::uint64_t>(value.as_text());
  if (!number || *number < min || *number > max) {
    throw invalid(name, "a whole number from " + std::to_string(min) + " to " + std::to_string(max));
  }
  return number;
}

Parameters parameters(JsonView json, std::string_view name) {
  const auto object = option(json, name);
  if (object && !object.is_object()) throw invalid(name, "an object");
  Parameters all;
  for (const auto& [key, value] : object.members()) all[key.as_string()] = value.as_text();
  return all;
}

void parse_filter(JsonView json, Spec& spec) {
  const auto ids = option(json, "doc_ids");
  const auto selector = option(json, "selector");
  const auto filter = option(json, "filter");
  if (std::ranges::count(std::initializer_list<bool>{bool(ids), bool(selector), bool(filter)}, true) > 1) {
    throw Error::bad_request("Give only one of `doc_ids`, `selector` and `filter`.");
  }
  if (ids) {
    if (!ids.is_array_of_strings()) throw invalid("doc_ids", "an array of strings");
    spec.filter = "_doc_ids";
    spec.filter_body = R"({"doc_ids":)" + std::string(ids.text()) + "}";
  } else if (selector) {
    if (!selector.is_object()) throw invalid("selector", "an object");
    std::ignore = mango::Selector::parse(selector);
    spec.filter = "_selector";
    spec.filter_body = R"({"selector":)" + std::string(selector.text()) + "}";
  } else if (filter) {
    spec.filter = filter.string_or("");
    if (spec.filter != "_view" && spec.filter != "_design" && std::ranges::count(spec.filter, '/') != 1) {
      throw invalid("filter", "of the form `designname/filtername`");
    }
    spec.query_params = parameters(json, "query_params");
  }
}

void parse_proxies(JsonView json, Spec& spec) {
  const auto common = option(json, "proxy");
  for (const auto& [name, endpoint] :
       {std::pair("source_proxy", &spec.source), std::pair("target_proxy", &spec.target)}) {
    const auto own = option(json, name);
    if (own && common) throw Error::bad_request("Give either `proxy`, or `source_proxy` and `target_proxy`.");
    if (const auto url = own ? own : common; url && !url.equals("")) endpoint->set_proxy(url, own ? name : "proxy");
  }
}

void put_identity(JsonWriter& json, const Endpoint& endpoint, const UserContext& user) {
  json.value(endpoint.origin).value(endpoint.path());
  // A filter may show each user different documents, and a target may refuse different ones.
  json.value(endpoint.is_local() ? user.name.value_or("")
             : endpoint.login    ? endpoint.login->name
                                 : endpoint.iam_api_key);
}

}  // namespace

Spec Spec::parse(JsonView json, UserContext user) {
  refuse_misspelt_members(json);
  Spec spec{Endpoint::parse(option(json, "source"), "source"), Endpoint::parse(option(json, "target"), "target"), user,
            std::move(user)};
  parse_proxies(json, spec);
  spec.continuous = flag(json, "continuous", false);
  spec.create_target = flag(json, "create_target", false);
  spec.create_target_params = parameters(json, "create_target_params");
  parse_filter(json, spec);
  spec.winning_revs_only = flag(json, "winning_revs_only", false);
  if (const auto since = option(json, "since_seq")) {
    if (since.is_bool() || since.is_object()) throw invalid("since_seq", "a sequence of the source");
    spec.since_seq = since.text();
  }
  spec.use_checkpoints = flag(json, "use_checkpoints", true);
  spec.checkpoint_interval_ms = count(json, "checkpoint_interval", 1, Settings::kMaxMilliseconds);
  spec.connection_timeout_ms = count(json, "connection_timeout", 100, Settings::kMaxMilliseconds);
  spec.retries_per_request = count(json, "retries_per_request", 0, 100);
  spec.batch_size = count(json, "worker_batch_size", 1, 10'000);
  spec.request_digest = sha256({json.text(), user_context_json(spec.user)});
  return spec;
}

void Spec::check_partitions() const {
  if (!source.is_other_partition_than(target)) return;
  throw Error::bad_request(
      "`source` and `target` are partitions with different keys. A document keeps its id, and so its partition.");
}

std::string Spec::base_id(std::string_view node_uuid) const {
  std::string identity;
  JsonWriter json(identity);
  json.value(node_uuid);
  put_identity(json, source, user);
  put_identity(json, target, user);
  json.value(filter).raw(filter_body).value(winning_revs_only).raw(since_seq);
  for (const auto& [name, value] : query_params) json.value(name).value(value);
  return to_hex(sha256({identity}).substr(0, 16));
}

std::string Spec::job_id(std::string_view node_uuid) const {
  return base_id(node_uuid) + (continuous ? "+continuous" : "") + (create_target ? "+create_target" : "");
}

}  // namespace sectional::replicator
