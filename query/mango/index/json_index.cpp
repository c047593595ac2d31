#include "query/mango/index/json_index.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "model/collation.hpp"
#include "query/index/view_row.hpp"
#include "query/mango/selector/condition.hpp"
#include "query/mango/selector/value_ranges.hpp"

namespace sectional::mango {
namespace {

std::string identity_of(const std::vector<FieldPath>& columns) {
  std::string identity;
  for (const auto& column : columns) put_sized(identity, field_name(column));
  return identity;
}

bool has_regex(const Condition& condition) {
  return condition.regex || (condition.inner && has_regex(condition.inner->root)) ||
         std::ranges::any_of(condition.children, has_regex);
}

}  // namespace

PartialFilter::PartialFilter(JsonView definition) {
  for (const auto json : {definition["partial_filter_selector"], definition["selector"]}) {
    if (!selector_ && json && json.text() != "{}") selector_ = Selector::parse(json);
  }
  has_regex_ = selector_ && has_regex(selector_->predicate().root);
}

bool PartialFilter::admits(JsonView document) const {
  if (!selector_) return true;
  auto budget = Budget::unlimited();
  try {
    return selector_->matches(document, budget);
  } catch (const Error&) {
    return true;
  }
}

bool PartialFilter::confirm(const Document& document, Budget& budget) const {
  return !selector_ || selector_->matches(JsonView(document_json(document, {.conflicts = true})), budget);
}

std::string PartialFilter::identity() const {
  return selector_ ? selector_->normalised() + std::string(format_suffix()) : "";
}

JsonIndex::JsonIndex(std::vector<FieldPath> columns, PartialFilter filter, bool partitioned)
    : IndexDefinition(partitioned, {"mango", identity_of(columns), filter.identity()}),
      columns_(std::move(columns)),
      filter_(std::move(filter)),
      needs_whole_document_(is_partial()) {
  for (const auto& column : columns_) {
    column_fields_.push_back(fields_.add(column));
    needs_whole_document_ |= column.front().starts_with('_');
  }
}

std::vector<std::vector<IndexRow>> JsonIndex::rows_of(std::span<const Document> documents) const {
  std::vector<std::vector<IndexRow>> rows;
  rows.reserve(documents.size());
  std::vector<JsonView> values(fields_.size());
  std::string whole;
  std::string key;

  for (const auto& document : documents) {
    auto& own = rows.emplace_back();
    whole.clear();
    if (needs_whole_document_) put_document_json(whole, document, {.conflicts = true});
    const JsonView json(needs_whole_document_ ? whole : document.body);

    std::ranges::fill(values, JsonView());
    fields_.resolve(kRootField, json, values);
    const auto is_missing = [&](FieldId field) { return !values[field]; };
    if (std::ranges::any_of(column_fields_, is_missing) || !filter_.admits(json)) continue;

    key.clear();
    for (const auto field : column_fields_) key.append(key.empty() ? "[" : ",").append(values[field].text());
    key += ']';
    own.push_back(ViewRow{document.id, JsonView(key), JsonView("null")}.encode(collated(JsonView(key))));
  }
  return rows;
}

std::string JsonIndex::collated(JsonView key) const {
  static const char end_of_array = collation_key(JsonView("[]")).back();
  // The document's id follows.
  constexpr std::size_t kRoomForId = 64;
  std::string bytes;
  bytes.reserve(2 * key.text().size() + kRoomForId);
  put_array_key_prefix(bytes);
  auto value = key.elements().begin();
  for (auto column = columns_.begin(); column != columns_.end(); ++column, ++value)
    put_value_key(bytes, *value, is_id(*column));
  bytes += end_of_array;
  return bytes;
}

std::shared_ptr<const IndexDefinition> parse_json_index(JsonView view_member, bool partitioned) {
  const auto map = view_member["map"];
  std::vector<FieldPath> columns;
  for (const auto& field : map["fields"].members()) columns.push_back(parse_field_path(field.name.as_string()));
  if (columns.empty()) {
    throw Error::invalid_design(
        "The `map` of a Mango index must be an object whose `fields` names at least one field.");
  }
  return std::make_shared<JsonIndex>(std::move(columns), PartialFilter(map), partitioned);
}

}  // namespace sectional::mango
