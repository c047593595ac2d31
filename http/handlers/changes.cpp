#include "http/changes_result.hpp"
#include "http/handlers/handlers.hpp"
#include "http/query_response.hpp"
#include "model/text.hpp"
#include "server/sequence_token.hpp"

namespace sectional::handlers {
namespace {

std::optional<Sequence> parse_since(const Request& request, const Options& options) {
  auto text = options.text({"since"}).value_or("0");
  if (text.size() > 1 && text.starts_with('"') && text.ends_with('"')) text = text.substr(1, text.size() - 2);
  if (text == "now") return std::nullopt;
  return parse_sequence_token(request.database->record().uuid, text);
}

ChangesFilter parse_filter(const Options& options) {
  const auto name = options.text({"filter"}).value_or("");
  if (name.empty()) return {};
  if (name == "_design") return DesignFilter{};
  if (name == "_selector") {
    const auto selector = options.json({"selector"});
    if (!selector) throw Error::bad_request("Selector must be specified in POST payload");
    if (!JsonView(*selector).is_object()) throw Error::bad_request("Selector error: expected a JSON object");
    return mango::Selector::parse(JsonView(*selector));
  }
  if (name == "_doc_ids") {
    const auto list = options.json({"doc_ids"}).value_or("");
    IdFilter ids;
    bool valid = JsonView(list).is_array();
    for (const auto id : JsonView(list).elements()) {
      valid = valid && id.is_string();
      if (valid) ids.insert(id.as_string());
    }
    if (!valid) throw Error::bad_request("`doc_ids` filter parameter is not a list of doc ids.");
    return ids;
  }
  if (name != "_view" && name.find('/') == std::string::npos) {
    throw Error::bad_request("`filter` must be of the form `designname/filtername`");
  }
  throw Error::not_implemented("This server does not run JavaScript filters.");
}

ChangesQuery parse_changes_query(const Request& request, const Options& options) {
  ChangesQuery query;
  query.since = parse_since(request, options);
  query.direction = options.flag("descending") == true ? Direction::descending : Direction::ascending;
  query.limit = options.count("limit");
  query.seq_interval = std::max<std::uint64_t>(1, options.count("seq_interval").value_or(1));
  query.include_docs = options.flag("include_docs").value_or(false);
  query.conflicts = options.flag("conflicts").value_or(false);
  const auto style = options.text({"style"}).value_or("main_only");
  if (style != "main_only" && style != "all_docs") throw Error::bad_request("`style` must be main_only or all_docs.");
  query.all_leaves = style == "all_docs";
  query.filter = parse_filter(options);

  const auto feed = options.text({"feed"}).value_or("normal");
  if (feed == "continuous" || feed == "live" || feed == "longpoll" || feed == "eventsource") {
    throw Error::not_implemented("This server has only the `normal` feed.");
  }
  if (feed != "normal") {
    throw Error::bad_request("Supported `feed` types: normal, continuous, live, longpoll, eventsource");
  }
  return query;
}

}  // namespace

Task<Response> changes(Request& request) {
  JsonView body;
  if (request.head.method == "POST") {
    request.require_json_content_type();
    body = co_await request.json_body();
  }
  const OpenQuery open = [&](QuerySource& source) {
    source.budget().spend(body.text().size() / 8);
    return open_changes(source, parse_changes_query(request, request.options(body)));
  };
  co_return co_await respond_with_query(request, open);
}

}  // namespace sectional::handlers
