#include "query/mango/plan/explain.hpp"

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "query/mango/plan/index_list.hpp"
#include "query/mango/plan/planner.hpp"
#include "query/mango/plan/suggestion.hpp"
#include "query/mango/plan/text_query.hpp"

namespace sectional::mango {
namespace {

constexpr std::string_view kAboveAll = R"("<MAX>")";

void write_fields(JsonWriter& json, const FindRequest& request) {
  json.key("fields");
  request.projection ? json.array_of(request.field_names) : json.value("all_fields");
}

void write_options(JsonWriter& json, const FindRequest& request) {
  json.begin_object().key("use_index").begin_array();
  if (const auto& choice = request.use_index) {
    json.value(choice->design_id.substr(kDesignPrefix.size()));
    if (choice->name) json.value(*choice->name);
  }
  json.end_array().member("bookmark", request.bookmark ? request.bookmark->encode() : "nil");
  json.member("limit", request.limit).member("skip", request.skip).key("sort").begin_object();
  for (std::size_t at = 0; at < request.sort.names.size(); ++at)
    json.member(request.sort.names[at], request.sort.direction_name(at));
  write_fields(json.end_object(), request);
  json.member("partition", request.scope ? request.scope->text() : "")
      .member("r", request.quorum)
      .member("conflicts", request.conflicts)
      .member("stale", request.stable && !request.update)
      .member("update", request.update)
      .member("stable", request.stable)
      .member("execution_stats", request.execution_stats)
      .member("allow_fallback", request.allow_fallback)
      .end_object();
}

/// A key at or beyond one end of the scan, as JSON: each column's bound, up to the first column that has none.
std::string outer_key(const Candidate& candidate, bool upper) {
  std::string key;
  JsonWriter json(key);
  if (candidate.index != nullptr) json.begin_array();
  for (const auto& allowed : candidate.fit->allowed()) {
    if (!allowed || allowed->empty()) break;
    const auto bound = upper ? allowed->back().high : allowed->front().low;
    if (!bound) break;
    json.value(bound);
  }
  if (candidate.index == nullptr) return key.empty() ? std::string(upper ? kAboveAll : "null") : key;
  if (upper) json.raw(kAboveAll);
  json.end_array();
  return key;
}

void write_scan(JsonWriter& json, const FindRequest& request, const Candidate& candidate) {
  const bool descending = !candidate.sorts && request.sort.direction() == Direction::descending;
  json.begin_object().member("include_docs", !candidate.covering).raw(R"("view_type":"map","reduce":false)");
  json.key("partition").raw(request.scope ? json_string(request.scope->text()) : "null");
  json.key("start_key").raw(outer_key(candidate, descending));
  json.key("end_key").raw(outer_key(candidate, !descending));
  json.member("direction", descending ? "rev" : "fwd")
      .member("stable", request.stable)
      .member("update", request.update)
      .member("conflicts", request.conflicts)
      .end_object();
}

void write_steps(JsonWriter& json, const Plan& plan) {
  json.begin_array();
  for (const auto& step : plan.steps) {
    write_index(json.begin_object().key("index"), plan.candidates[step.candidate].index);
    json.member("ranges", step.ranges.size());
    if (const auto rows = plan.candidates[step.candidate].rows) json.member("rows", *rows);
    json.end_object();
  }
  json.end_array();
}

void write_candidates(JsonWriter& json, const Plan& plan) {
  json.begin_array();
  std::size_t ranking = 0;
  for (const auto& candidate : plan.candidates) {
    if (candidate.reasons.empty()) continue;
    write_index(json.begin_object().key("index"), candidate.index);
    json.key("analysis").begin_object().member("usable", candidate.usable).key("reasons").begin_array();
    for (const auto reason : candidate.reasons) json.begin_object().member("name", reason).end_object();
    json.end_array().member("ranking", ++ranking);
    if (candidate.rows) json.member("rows", *candidate.rows);
    json.key("covering");
    if (candidate.json_index() != nullptr) {
      json.value(candidate.covering);
    } else {
      json.null();
    }
    json.end_object().end_object();
  }
  json.end_array();
}

void mark_tested_fields(const Condition& condition, std::vector<bool>& tested) {
  tested[condition.field] = true;
  for (const auto& child : condition.children) mark_tested_fields(child, tested);
}

/// Writes `selector_hints`: which of the selector's fields a JSON index could have as columns.
void write_hints(JsonWriter& json, const Predicate& predicate, Budget& budget) {
  constexpr std::size_t kMaxHints = 256;
  std::vector<bool> tested(predicate.fields.size());
  mark_tested_fields(predicate.root, tested);
  json.begin_array().begin_object().member("type", "json");
  for (const bool indexable : {true, false}) {
    json.key(indexable ? "indexable_fields" : "unindexable_fields").begin_array();
    for (FieldId field = 1; field < std::min(tested.size(), kMaxHints); ++field) {
      if (!tested[field] || requires_field(predicate.root, field, budget) != indexable) continue;
      json.value(field_name(predicate.fields.path(field)));
    }
    json.end_array();
  }
  json.end_object().end_array();
}

}  // namespace

void explain(JsonWriter& json, std::string_view database, const FindRequest& request, const DesignSet& designs,
             RowSource& source, Budget& budget) {
  const auto plan = plan_query(request, designs, budget, &source);
  const auto& first = plan.candidate_of(0);
  write_index(json.begin_object().member("dbname", database).key("index"), first.index);
  json.member("partitioned", request.is_by_partition).key("selector").raw(request.selector.normalised());
  write_options(json.key("opts"), request);
  write_fields(json.member("limit", request.limit).member("skip", request.skip), request);
  if (first.is_text()) {
    json.key("sort").begin_array();
    for (const auto& field : text_order(request)) {
      if (field.reads_values())
        json.value(field.field + (field.by == search::SortField::By::string ? ":string" : ":number"));
    }
    json.end_array();
  } else {
    write_scan(json.key("mrargs"), request, first);
    write_steps(json.key("scans"), plan);
  }
  json.member("covering", std::ranges::all_of(
                              plan.steps, [&](const Step& step) { return plan.candidates[step.candidate].covering; }));
  write_candidates(json.key("index_candidates"), plan);
  write_hints(json.key("selector_hints"), request.selector.predicate(), budget);
  if (first.sorts) json.member("sorts_in_memory", true);
  if (const auto body = suggest_index(request, plan, budget); !body.empty()) json.key("suggested_index").raw(body);
  json.end_object();
}

}  // namespace sectional::mango
