#include "server/audit/audit_log.hpp"

#include <cmath>

#include "base/text.hpp"
#include "base/timestamp.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"

namespace sectional::handlers {
namespace {

constexpr std::uint64_t kDefaultAuditRows = 200;
constexpr std::uint64_t kMostAuditRows = 10'000;

AuditQuery parse_audit_query(const Options& options) {
  AuditQuery query{options.flag("descending") == false ? Direction::ascending : Direction::descending,
                   options.count("limit").value_or(kDefaultAuditRows)};
  if (query.limit == 0 || query.limit > kMostAuditRows) throw Error::query_parse("`limit` must be from 1 to 10000.");
  if (const auto text = options.text({"since"})) {
    const auto seconds = parse_timestamp(*text);
    if (!seconds) throw Error::query_parse("`since` must be a time such as 2026-03-01T10:00:00Z.");
    query.since = wall_time(std::llround(*seconds * 1000));
  }
  query.bookmark = options.text({"bookmark"});
  if (query.bookmark && (query.bookmark->size() != 32 || !from_hex(*query.bookmark)))
    throw Error::query_parse("`bookmark` is not one that /_audit has given.");
  return query;
}

}  // namespace

Task<Response> audit_log(Request& request) {
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    budget.require_blocking();
    const auto page = request.node.audit_log().read(parse_audit_query(request.options()), budget);
    json.begin_object().key("rows").begin_array();
    for (const auto& row : page.rows) json.value(JsonView(row));
    json.end_array();
    if (page.bookmark) json.member("bookmark", *page.bookmark);
    json.end_object();
  });
}

}  // namespace sectional::handlers
