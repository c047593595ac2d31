#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "http/openapi/embedded_files.hpp"
#include "http/openapi/operations.hpp"
#include "http/routing/router.hpp"

namespace sectional::openapi {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kMainPart = "api.json";
constexpr std::string_view kScope = "/{scope}";

std::string_view who_may_call(Access access) {
  switch (access) {
    case Access::anyone:
      return "Needs no login.";
    case Access::logged_in:
      return "Needs a login.";
    case Access::metrics:
      return "For server admins, and for users with the role `_metrics`.";
    case Access::server_admin:
      return "For server admins.";
    case Access::member:
      return "Needs any right in the database.";
    case Access::reader:
      return "Needs the right to read.";
    case Access::writer:
      return "Needs the right to write.";
    case Access::reader_or_writer:
      return "Needs the right to read or to write.";
    case Access::editor:
      return "Needs the rights to read and to write.";
    case Access::checkpointer:
      return "Needs the right to write local documents.";
    case Access::design_reader:
      return "Needs the right to read, or that to design documents.";
    case Access::designer:
      return "Needs the right to design documents.";
    case Access::security_view:
      return "Needs the right to read `_security`.";
    case Access::security_edit:
      return "Needs the right to write `_security`.";
    case Access::database_admin:
      break;
  }
  return "For the database's admins.";
}

Json security_of(Access access) {
  auto ways = Json::array();
  if (access == Access::anyone) return ways;
  for (const auto* scheme : {"password", "session", "token"}) ways.push_back({{scheme, Json::array()}});
  // A database may be public.
  if (access != Access::logged_in && access != Access::metrics && access != Access::server_admin)
    ways.push_back(Json::object());
  return ways;
}

std::vector<std::string> paths_of(std::string_view path) {
  if (!path.starts_with(kScope)) return {std::string(path)};
  const std::string rest(path.substr(kScope.size()));
  return {"/{db}" + rest, "/{db}/_partition/{partition}" + rest};
}

/// `GET /{db}/_all_docs` gives `get_db_all_docs`.
std::string operation_id(std::string_view method, std::string_view path) {
  auto id = lower_case(method);
  for (const char next : path) {
    const bool is_letter = std::isalnum(static_cast<unsigned char>(next)) != 0;
    if (is_letter || !id.ends_with('_')) id += is_letter ? next : '_';
  }
  return id.ends_with('_') ? id.substr(0, id.size() - 1) : id;
}

class Description {
 public:
  Description() {
    const auto files = openapi_files();
    api_ = Json::parse(std::ranges::find(files, kMainPart, &EmbeddedFile::name)->content);
    api_["info"]["version"] = SECTIONAL_VERSION;
    for (const auto& file : files) {
      if (file.name != kMainPart) api_["components"]["schemas"].update(Json::parse(file.content));
    }
  }

  void add(const Topic& topic) {
    api_["tags"].push_back({{"name", topic.name}});
    for (const auto& operation : topic.operations) {
      for (const auto& path : paths_of(operation.path)) {
        for_each_piece(operation.methods, ' ', [&](std::string_view method) { add(topic, operation, method, path); });
      }
    }
  }

  std::string text() const { return api_.dump(); }

 private:
  void add(const Topic& topic, const Operation& operation, std::string_view method, const std::string& path) {
    const auto target = Target::parse(path, false);
    const auto match = match_route(method, target.segments);
    if (match.route == nullptr) throw std::logic_error("No route takes " + std::string(method) + " " + path);
    const bool has_body = !operation.body.empty() && (method == "POST" || method == "PUT" || method == "PATCH");

    Json entry{{"tags", Json::array({topic.name})},
               {"summary", std::string(operation.summary) + (is_narrowed(operation, match) ? ", in a partition" : "")},
               {"description", who_may_call(match.route->access)},
               {"operationId", operation_id(method, path)},
               {"x-route", match.route->pattern},
               {"security", security_of(match.route->access)},
               {"parameters", path_parameters(path)}};
    if (!operation.query.empty() && !(has_body && operation.body == operation.query)) {
      add_query_parameters(entry["parameters"], component("schemas", operation.query));
    }
    if (has_body) {
      const bool has_default = component("schemas", operation.body).contains("default");
      entry["requestBody"] = {{"required", !has_default}, {"content", content_of(operation.body)}};
    }
    entry["responses"] = responses_of(operation, match, has_body);

    auto& item = api_["paths"][path];
    (method == "COPY" ? item["x-oai-additionalOperations"]["COPY"] : item[lower_case(method)]) = std::move(entry);
  }

  static bool is_narrowed(const Operation& operation, const RouteMatch& match) {
    return match.partition && operation.path.starts_with(kScope);
  }

  const Json& component(const char* kind, std::string_view name) const {
    const auto& all = api_["components"][kind];
    const auto found = all.find(name);
    if (found == all.end()) throw std::logic_error("No part has " + std::string(name) + " among its " + kind);
    return *found;
  }

  Json reference(const char* kind, std::string_view name) const {
    component(kind, name);
    return {{"$ref", "#/components/" + std::string(kind) + "/" + std::string(name)}};
  }

  Json content_of(std::string_view schema) const {
    const auto type = component("schemas", schema).value("contentMediaType", "application/json");
    return {{type, {{"schema", reference("schemas", schema)}}}};
  }

  Json path_parameters(std::string_view path) const {
    auto list = Json::array();
    for_each_piece(path, '/', [&](std::string_view segment) {
      if (segment.starts_with('{')) list.push_back(reference("parameters", segment.substr(1, segment.size() - 2)));
    });
    return list;
  }

  static void add_query_parameters(Json& list, const Json& options) {
    const auto required = options.value("required", Json::array());
    for (const auto& [name, schema] : options["properties"].items()) {
      Json parameter{{"name", name}, {"in", "query"}};
      if (schema.contains("description")) parameter["description"] = schema["description"];
      if (std::count(required.begin(), required.end(), Json(name)) > 0) parameter["required"] = true;
      const auto type = schema.value("type", Json());
      const bool is_plain = schema.contains("$ref") || type == "string" || type == "integer" || type == "boolean";
      (is_plain ? parameter["schema"] : parameter["content"]["application/json"]["schema"]) = schema;
      list.push_back(std::move(parameter));
    }
  }

  Json responses_of(const Operation& operation, const RouteMatch& match, bool has_body) const {
    std::string answers = "default";
    if (has_body || !operation.query.empty() || match.database) answers += ",400";
    if (match.route->access != Access::anyone) answers += ",401";
    if (match.database) answers += ",403,404,429";
    if (has_body) answers += ",413,415";
    answers.append(",").append(operation.answers);

    std::map<std::string, Json> responses;
    for_each_piece(answers, ',', [&](std::string_view answer) {
      const std::string status(trim(answer).substr(0, trim(answer).find(' ')));
      const auto schema = trim(trim(answer).substr(status.size()));
      responses[status] = schema.empty() ? reference("responses", status)
                                         : Json{{"description", component("schemas", schema).at("description")},
                                                {"content", content_of(schema)}};
    });
    return responses;
  }

  Json api_;
};

}  // namespace

std::string describe_api() {
  Description description;
  for (const auto& topic : topics()) description.add(topic);
  return description.text();
}

}  // namespace sectional::openapi
