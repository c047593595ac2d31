#include "http/middleware/query_description.hpp"

#include <algorithm>
#include <cmath>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "http/middleware/query_shape.hpp"
#include "server/catalog/database.hpp"

namespace sectional {
namespace {

/// Joins the names of the indexes that the query has read. Of equal indexes, it takes the one that the path names.
std::string index_names(const Request& request) {
  const auto designs = request.database->designs();
  std::string names;
  for (const auto id : request.query.indexes) {
    std::string name;
    for (const auto& [design_id, design] : designs->documents()) {
      for (const auto& index : design->indexes) {
        const bool is_in_path =
            std::ranges::equal(request.arguments, std::array<std::string_view, 2>{design_id, index.name});
        if (index.definition->id() == id && (name.empty() || is_in_path)) name = design_id + '/' + index.name;
      }
    }
    names += (names.empty() ? "" : ", ") + excerpt(name, 200);
  }
  return names.empty() ? "_all_docs" : names;
}

}  // namespace

std::string path_to_log(const Request& request) {
  const std::string_view target = request.head.target;
  return excerpt(target.substr(0, target.find('?')), 500);
}

std::string describe_query(const Request& request) {
  std::string members;
  JsonWriter json(members);
  json.member("method", request.head.method).member("path", path_to_log(request));
  json.member("database", request.database->name());
  if (request.scope) json.member("partition", excerpt(request.scope->text()));
  if (const auto& user = request.author.user.name) json.member("user", excerpt(*user));
  json.key("query").raw(query_shape(request.target, request.checked_body()));
  return members;
}

std::string query_details(const Request& request) {
  const std::chrono::duration<double, std::milli> waited = request.index_wait + request.call.queued();
  const auto& report = request.query;
  std::string members;
  JsonWriter json(members);
  json.member("index", index_names(request)).member("rows_examined", report.rows_examined);
  json.member("rows_returned", report.rows_returned).member("waited_ms", std::round(waited.count() * 10) / 10);
  if (!report.suggested_index.empty()) json.key("suggested_index").raw(report.suggested_index);
  return members;
}

}  // namespace sectional
