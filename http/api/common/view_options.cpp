#include "http/api/common/view_options.hpp"

#include "base/error.hpp"

namespace sectional {
namespace {

GroupLevel parse_group_level(const Options& options) {
  const auto group = options.flag("group");
  const auto level = options.count("group_level");
  if (group == false && level > 0)
    throw Error::query_parse("Can't specify group=false and group_level>0 at the same time");
  return level.value_or(group == true ? kGroupByWholeKey : 0);
}

}  // namespace

bool parse_freshness(const Options& options) {
  const auto stale = options.text({"stale"});
  if (stale && stale != "ok" && stale != "update_after") throw Error::query_parse("Invalid value for `stale`.");
  const auto update = options.text({"update"}).value_or(stale ? "false" : "true");
  if (update != "true" && update != "false" && update != "lazy")
    throw Error::query_parse("Invalid value for `update`.");
  return update == "true";
}

ViewQuery parse_view_query(const Options& options) {
  ViewQuery query;
  query.start_key = options.json({"startkey", "start_key", "key"});
  query.end_key = options.json({"endkey", "end_key", "key"});
  query.start_id = options.text({"startkey_docid", "start_key_doc_id"});
  query.end_id = options.text({"endkey_docid", "end_key_doc_id"});
  query.keys = options.json({"keys"});
  if (query.keys == "null") query.keys.reset();
  if (query.keys && !JsonView(*query.keys).is_array()) throw Error::bad_request("`keys` member must be an array.");
  query.direction = options.flag("descending") == true ? Direction::descending : Direction::ascending;
  query.inclusive_end = options.flag("inclusive_end").value_or(true);
  query.skip = options.count("skip").value_or(0);
  query.limit = options.count("limit");
  query.reduce = options.flag("reduce");
  query.group_level = parse_group_level(options);
  query.include_docs = options.flag("include_docs").value_or(false);
  query.attachments = options.flag("attachments").value_or(false);
  query.conflicts = options.flag("conflicts").value_or(false);
  query.update_seq = options.flag("update_seq").value_or(false);
  query.fresh = parse_freshness(options);
  // These options are validated but have no effect: rows are always sorted, and only one replica serves reads.
  for (const auto* name : {"sorted", "stable", "att_encoding_info"}) options.flag(name);
  return query;
}

}  // namespace sectional
