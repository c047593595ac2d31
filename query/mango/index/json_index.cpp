#include "query/mango/index/json_index.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "model/collation.hpp"
#include "query/index/view_row.hpp"
#include "query/mango/selector/condition.hpp"
#include "query/mango/selector/value_ranges.hpp"

namespace sectional::mango {
namespace {

/// A document's rows of elements may take this many bytes, and `kMostGrowth` times the document's own.
constexpr std::size_t kFreeRowBytes = 64 << 10;
constexpr std::size_t kMostGrowth = 48;

std::string identity_of(const std::vector<FieldPath>& columns) {
  std::string identity;
  for (const auto& column : columns) put_sized(identity, field_name(column));
  // In format 1, `[]` was a member's name like any other.
  if (std::ranges::any_of(columns, names_elements)) identity += " elements";
  return identity;
}

bool has_regex(const Condition& condition) {
  return condition.regex || (condition.inner && has_regex(condition.inner->root)) ||
         std::ranges::any_of(condition.children, has_regex);
}

}  // namespace

bool names_elements(const FieldPath& column) {
  return std::ranges::count(column, kEachElement) > 0;
}

std::pair<FieldPath, FieldPath> split_at_elements(const FieldPath& column) {
  const auto step = std::ranges::find(column, kEachElement);
  return {{column.begin(), step}, {step + 1, column.end()}};
}

KeyRange oversized_rows() {
  return KeyRange::with_prefix("\x01");
}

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
  // An index of format 1 omits a document on which a `$regex` exceeded its limits, so it must have another id.
  return selector_ ? selector_->normalised() + (has_regex_ ? " admits undecided" : "") : "";
}

JsonIndex::JsonIndex(std::vector<FieldPath> columns, PartialFilter filter, bool partitioned)
    : IndexDefinition(partitioned, {"mango", identity_of(columns), filter.identity()}),
      columns_(std::move(columns)),
      filter_(std::move(filter)),
      needs_whole_document_(is_partial()) {
  for (const auto& column : columns_) {
    column_fields_.push_back(fields_.add(column));
    needs_whole_document_ |= column.front().starts_with('_');
    if (!names_elements(column)) continue;
    const auto [path, within] = split_at_elements(column);
    const auto array = fields_.add(path);
    if (path.empty() || names_elements(within) || array != array_.value_or(array)) {
      throw Error::invalid("invalid_index", "An index can have the elements of one array, as in `items.[].sku`, and `" +
                                                excerpt(field_name(column)) + "` does not fit that.");
    }
    array_ = array;
    element_ = fields_.add({std::string(kEachElement)}, array);
  }
}

std::optional<IndexRow> JsonIndex::row_of(std::string_view id, std::span<const JsonView> values) const {
  std::string key;
  for (const auto field : column_fields_) {
    if (!values[field]) return std::nullopt;
    key.append(key.empty() ? "[" : ",").append(values[field].text());
  }
  key += ']';
  return ViewRow{id, JsonView(key), JsonView("null")}.encode(collated(JsonView(key)));
}

std::vector<IndexRow> JsonIndex::rows_of_elements(std::string_view id, JsonView json,
                                                  std::span<JsonView> values) const {
  std::vector<IndexRow> rows;
  std::size_t bytes = 0;
  const auto add = [&](JsonView element) {
    fields_.replace(element_, element, values);
    if (auto row = row_of(id, values)) {
      bytes += row->key.size() + row->value.size();
      rows.push_back(std::move(*row));
    }
  };
  const auto array = values[*array_];
  if (array && !array.is_array()) add(array);
  for (const auto element : array.elements()) {
    add(element);
    if (bytes > kFreeRowBytes + kMostGrowth * json.text().size())
      return {ViewRow{id, JsonView("null"), JsonView("null")}.encode(oversized_rows().begin)};
  }
  std::ranges::stable_sort(rows, {}, &IndexRow::key);
  rows.erase(std::ranges::unique(rows, {}, &IndexRow::key).begin(), rows.end());
  return rows;
}

std::vector<std::vector<IndexRow>> JsonIndex::rows_of(std::span<const Document> documents) const {
  std::vector<std::vector<IndexRow>> rows;
  rows.reserve(documents.size());
  std::vector<JsonView> values(fields_.size());
  std::string whole;

  for (const auto& document : documents) {
    auto& own = rows.emplace_back();
    whole.clear();
    if (needs_whole_document_) put_document_json(whole, document, {.conflicts = true});
    const JsonView json(needs_whole_document_ ? whole : document.body);
    std::ranges::fill(values, JsonView());
    fields_.resolve(kRootField, json, values);
    if (array_) {
      own = rows_of_elements(document.id, json, values);
    } else if (auto row = row_of(document.id, values)) {
      own.push_back(std::move(*row));
    }
    if (!own.empty() && !filter_.admits(json)) own.clear();
  }
  return rows;
}

std::string JsonIndex::column_names() const {
  std::string names;
  for (const auto& column : columns_) names += (names.empty() ? "`" : " and `") + excerpt(field_name(column)) + '`';
  return names;
}

std::string JsonIndex::collated(JsonView key) const {
  static const char end_of_array = collation_key(JsonView("[]")).back();
  if (key.is_null()) return oversized_rows().begin;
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

std::shared_ptr<const JsonIndex> parse_json_index(JsonView view_member, bool partitioned) {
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
