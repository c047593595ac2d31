#include "query/view/view_index.hpp"

#include <algorithm>

#include "query/index/view_row.hpp"
#include "query/reduce/reducers.hpp"

namespace sectional {
namespace {

/// The longest that a slow or looping function can hold up the views that are mapped with it.
constexpr std::chrono::milliseconds kJointTime{500};

bool needs_reducer(const Script& reduce) {
  return !reduce.source.empty() && reduce.source != "_count";
}

/// Turns the `[key, value]` pairs that one document emitted into rows. Rows with equal keys are ordered by value.
std::vector<IndexRow> rows_from_pairs(std::string_view id, JsonView pairs, Collation collation) {
  struct Emitted {
    std::string collated;
    ViewRow row;
  };
  std::vector<Emitted> emitted;
  for (const auto pair : pairs.elements()) {
    const auto key = pair.at(0);
    emitted.push_back({collation_key(key, collation), {id, key, pair.at(1)}});
  }
  if (emitted.size() > 1) {
    std::ranges::stable_sort(emitted, [](const Emitted& a, const Emitted& b) {
      return a.collated != b.collated ? a.collated < b.collated : collate(a.row.value, b.row.value) < 0;
    });
  }

  std::vector<IndexRow> rows;
  rows.reserve(emitted.size());
  for (std::size_t i = 0, repeat = 0; i < emitted.size(); ++i) {
    const bool repeats = i + 1 < emitted.size() && emitted[i + 1].collated == emitted[i].collated;
    rows.push_back(emitted[i].row.encode(std::move(emitted[i].collated), repeat));
    repeat = repeats ? repeat + 1 : 0;
  }
  return rows;
}

}  // namespace

ViewIndex::ViewIndex(Script map, const Script& reduce, ViewOptions options, Sandbox& sandbox, const Settings& settings)
    : IndexDefinition(options.partitioned,
                      {"view", map.source, map.modules, needs_reducer(reduce) ? std::string_view(reduce.source) : "",
                       options.collation == Collation::raw ? "raw" : "", options.include_design ? "design" : "",
                       options.local_seq ? "seq" : ""}),
      map_(std::move(map)),
      options_(options),
      sandbox_(sandbox),
      reducer_(needs_reducer(reduce) ? make_reducer(reduce, sandbox, settings) : nullptr) {}

std::vector<std::vector<IndexRow>> ViewIndex::rows_of(std::span<const Document> documents) const {
  DocumentFailures ignored;
  return rows_and_failures(documents, ignored);
}

std::vector<std::vector<IndexRow>> ViewIndex::rows_and_failures(std::span<const Document> documents,
                                                                DocumentFailures& failures) const {
  return rows_from(documents, sandbox_.map(map_, inputs_of(documents), &failures));
}

bool ViewIndex::maps_jointly() const {
  // A reduce script runs outside the joint call's time limit, so it could hold up the others.
  return !options_.include_design && !options_.local_seq && (!reducer_ || !reducer_->blocks());
}

void ViewIndex::map_jointly(std::span<const Document> documents, std::span<JointRows> indexes) const {
  const auto view_of = [](const JointRows& index) { return &dynamic_cast<const ViewIndex&>(index.definition); };
  const auto inputs = inputs_of(documents);
  std::vector<Sandbox::MapCall> calls;
  for (auto& index : indexes)
    calls.push_back({view_of(index)->map_, std::span(inputs).subspan(index.first), index.failures});
  auto budget = Budget::until(Clock::now() + kJointTime);
  sandbox_.map_jointly(calls, budget);
  for (std::size_t i = 0; i < indexes.size(); ++i)
    indexes[i].rows = view_of(indexes[i])->rows_from(documents.subspan(indexes[i].first), calls[i].results);
}

std::vector<std::string> ViewIndex::inputs_of(std::span<const Document> documents) const {
  std::vector<std::string> inputs;
  inputs.reserve(documents.size());
  for (const auto& document : documents) {
    inputs.push_back(
        document_json(document, {.conflicts = true, .local_seq = options_.local_seq, .deleted_conflicts = true}));
  }
  return inputs;
}

std::vector<std::vector<IndexRow>> ViewIndex::rows_from(std::span<const Document> documents,
                                                        const std::vector<std::string>& outputs) const {
  std::vector<std::vector<IndexRow>> rows;
  rows.reserve(documents.size());
  for (std::size_t i = 0; i < documents.size(); ++i) {
    rows.push_back(rows_from_pairs(documents[i].id, JsonView(outputs.at(i)), options_.collation));
  }
  return rows;
}

}  // namespace sectional
