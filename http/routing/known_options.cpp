#include "http/routing/known_options.hpp"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "base/json/misspelled_members.hpp"
#include "base/near_miss.hpp"
#include "base/text.hpp"
#include "http/routing/handlers.hpp"

namespace sectional {
namespace {

using Names = std::vector<std::string_view>;

/// The option names that each handler takes, in its query string or its body. CouchDB options that have no effect here
/// are listed too, so that none is mistaken for a misspelling of another.
std::unordered_map<Handler, Names> option_table() {
  using namespace handlers;
  std::unordered_map<Handler, Names> table;
  const auto take = [&](std::initializer_list<Handler> takers, std::string_view names) {
    for (const auto handler : takers) {
      for_each_piece(names, ' ', [&](std::string_view name) { table[handler].push_back(name); });
    }
  };
  take({all_docs, all_docs_queries, design_docs, design_docs_queries, local_docs, local_docs_queries, view,
        view_queries},
       "limit include_docs key keys startkey endkey start_key end_key skip descending reduce group group_level "
       "startkey_docid endkey_docid start_key_doc_id end_key_doc_id inclusive_end conflicts attachments "
       "att_encoding_info update_seq update stale stable sorted partition partitions queries");
  take({list_conflicted},
       "limit skip descending startkey endkey start_key end_key inclusive_end include_docs conflicts partition");
  take({search_index},
       "q query limit bookmark sort include_docs include_fields default_field stale stable update partition counts "
       "ranges drilldown group_field group_sort group_limit highlight_fields highlight_pre_tag highlight_post_tag "
       "highlight_number highlight_size total_rows");
  take({search_nouveau},
       "q query limit bookmark sort include_docs counts ranges top_n locale update stale stable partition");
  take({get_cluster_setup}, "ensure_dbs_exist");
  take({find, aggregate_documents, explain}, "partition");
  take({get_document, get_local_document, bulk_get},
       "rev revs revs_info open_revs latest conflicts deleted_conflicts local_seq meta attachments atts_since "
       "att_encoding_info");
  take({bulk_get}, "docs");
  take({put_document, post_document, delete_document, delete_local_document, copy_document, put_attachment,
        delete_attachment},
       "rev batch");
  take({put_document}, "new_edits");
  take({get_attachment, patch_document}, "rev");
  take({patch_document}, "include_doc");
  take({bulk_docs}, "docs new_edits all_or_nothing");
  take({changes, database_updates}, "since feed limit timeout heartbeat descending last-event-id");
  take({changes},
       "style include_docs filter selector doc_ids view seq_interval conflicts attachments att_encoding_info fields "
       "slice consumer");
  take({audit_log}, "limit descending bookmark since");
  take({create_database}, "partitioned q n default_index_scope");
  take({all_databases, all_databases_info}, "limit skip descending startkey endkey start_key end_key inclusive_end");
  take({list_indexes, scheduler_jobs, scheduler_docs}, "limit skip");
  take({scheduler_docs}, "states");
  take({partitions}, "limit sort start_key startkey");
  take({delete_partition}, "erase");
  take({put_expiry}, "dry_run");
  take({shards}, "stats");
  take({copies}, "digest");
  take({compact, backup}, "range");
  take({backup}, "part");
  take({add_reshard_jobs}, "type db q range shard node");
  take({put_reshard_state}, "state reason");
  take({uuids}, "count");
  take({get_session}, "basic");
  take({post_session, delete_session}, "next");
  return table;
}

std::span<const std::string_view> options_of(Handler handler) {
  static const auto table = option_table();
  const auto found = table.find(handler);
  return found == table.end() ? std::span<const std::string_view>() : found->second;
}

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

/// A design function is given all of a request's options, and may read any name.
bool runs_design_function(const Request& request, Handler handler, JsonView body) {
  if (handler == handlers::update_function || handler == handlers::deprecated_function) return true;
  return handler == handlers::changes &&
         request.options(body).text({"filter"}).value_or("").find('/') != std::string::npos;
}

void refuse_partition(const Request& request, std::string_view named) {
  if (!request.database || (request.scope && request.scope->text() == named)) return;
  throw Error::bad_request(
      "This route takes no `partition` option. The routes of one partition are under /{db}/_partition/{key}.");
}

}  // namespace

void check_query_options(const Request& request, Handler handler) {
  const auto& parameters = request.target.parameters;
  if (parameters.empty()) return;
  const auto known = options_of(handler);
  const auto is_given = [&](std::string_view name) {
    return std::ranges::any_of(parameters, [&](const auto& parameter) { return parameter.first == name; });
  };
  std::size_t suspects = 0;
  for (const auto& [name, value] : parameters) {
    if (is_among(known, name)) continue;
    if (suspects == 0 && runs_design_function(request, handler, {})) return;
    if (name == "partition") refuse_partition(request, value);
    if (const auto meant = near_miss(name, known); meant && !is_given(*meant)) refuse_near_miss("option", name, known);
    if (++suspects == kMostSuspectNames) return;
  }
}

void require_known_options(const Request& request, std::initializer_list<std::string_view> known) {
  for (const auto& [name, value] : request.target.parameters) {
    if (known.size() == 0)
      throw Error::bad_request("This route takes no options, and `" + excerpt(name) + "` is given.");
    refuse_unknown("option", name, known);
  }
}

void check_body_options(const Request& request, Handler handler, JsonView body) {
  const auto known = options_of(handler);
  const auto is_known = [&](const JsonMember& member) {
    return is_among(known, member.name.text().substr(1, member.name.text().size() - 2));
  };
  bool has_suspect = false;
  for (const auto& member : body.members()) has_suspect = has_suspect || !is_known(member);
  if (!has_suspect || runs_design_function(request, handler, body)) return;
  if (const auto named = body["partition"]; named.is_string() && !is_among(known, "partition")) {
    refuse_partition(request, named.as_string());
  }
  refuse_misspelled_members("option", body, known);
}

}  // namespace sectional
