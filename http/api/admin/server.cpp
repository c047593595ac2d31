#include <fmt/format.h>
#include <unicode/uvernum.h>

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "http/api/common/new_ids.hpp"
#include "http/openapi/operations.hpp"
#include "http/routing/handlers.hpp"
#include "model/collation.hpp"
#include "server/cluster/cluster.hpp"

namespace sectional::handlers {

Task<Response> welcome(Request& request) {
  std::string body;
  JsonWriter json(body);
  // Clients choose what to send by `version`, so it names the CouchDB whose API this is.
  json.begin_object().member("couchdb", "Welcome").member("version", "3.3.1");
  const auto& chosen = request.settings.server_uuid();
  json.member("uuid", chosen.empty() ? request.node.uuid() : chosen);
  json.key("features")
      .begin_array()
      .value("nouveau")
      .value("partitioned")
      .value("scheduler")
      .value("search")
      .end_array();
  json.key("features_flags").begin_array().value("partitioned").end_array();
  json.key("vendor").begin_object().member("name", "Sectional").member("version", SECTIONAL_VERSION);
  json.member("variant", "server").end_object().end_object();
  co_return Response::of_json(std::move(body));
}

Task<Response> up(Request& request) {
  if (const auto& mode = request.settings.maintenance_mode; !mode.is("false")) {
    co_return Response::of_json(mode.is("nolb") ? R"({"status":"nolb"})" : R"({"status":"maintenance_mode"})", 404);
  }
  const auto& cluster = request.node.cluster();
  if (cluster.is_leaving()) throw Error::stopping();
  co_return Response::of_json(json_object([&](JsonWriter& json) {
    json.member("status", "ok").key("seeds").begin_object().end_object();
    // The node still serves, so a load balancer must keep it.
    if (const auto etcd = cluster.etcd_state(); etcd != cluster::EtcdState::ok)
      json.member("etcd", cluster::kEtcdStateNames.at(static_cast<std::size_t>(etcd)));
  }));
}

Task<Response> uuids(Request& request) {
  const auto count = parse_integer<std::uint64_t>(request.options().text({"count"}).value_or("1"));
  if (!count) throw Error::bad_request("count must be a positive integer");
  if (*count > request.settings.max_uuids()) throw Error::bad_request("count parameter too large");
  std::string body;
  JsonWriter json(body);
  json.begin_object().key("uuids").begin_array();
  // Anyone may ask, so a sequence is the answer's own: that of new documents would give their ids away.
  const bool is_sequential = request.settings.uuid_algorithm.is("sequential");
  const auto prefix = random_uuid().substr(0, 26);
  for (std::uint64_t i = 0; i < *count; ++i)
    json.value(is_sequential ? fmt::format("{}{:06x}", prefix, i) : new_id(request.settings));
  json.end_array().end_object();
  auto response = Response::of_json(std::move(body));
  response.add_header("Cache-Control", "no-cache");
  response.add_header("Pragma", "no-cache");
  co_return response;
}

Task<Response> node_versions(Request& request) {
  request.require_this_node();
  co_return Response::of_json(json_object([&](JsonWriter& json) {
    json.member("sectional", SECTIONAL_VERSION);
    json.key("javascript_engine").begin_object().member("name", "javascriptcore").end_object();
    json.key("collation_driver").begin_object().member("name", "libicu").member("library_version", U_ICU_VERSION);
    json.member("collator_version", collator_version()).end_object();
  }));
}

Task<Response> openapi(Request& request) {
  auto text = co_await request.call.offload([](Budget& /*budget*/) {
    static const auto description = sectional::openapi::describe_api();
    return description;
  });
  co_return Response::of_json(std::move(text));
}

}  // namespace sectional::handlers
