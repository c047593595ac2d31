#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/json/json_view.hpp"
#include "query/index/definition.hpp"
#include "query/mango/selector/field_set.hpp"
#include "query/mango/selector/selector.hpp"

namespace sectional::mango {

/// The `partial_filter_selector` of an index, which admits documents to it.
class PartialFilter {
 public:
  /// Reads `partial_filter_selector`, or the older `selector`, from an index's definition. Throws if it is malformed.
  explicit PartialFilter(JsonView definition);

  const std::optional<Selector>& selector() const { return selector_; }
  bool admits_all() const { return !selector_; }
  /// Whether the document belongs in the index. A document on which a `$regex` exceeds its limits is admitted, so that
  /// it neither fails the whole index nor goes missing.
  bool admits(JsonView document) const;
  /// Whether `admits` may have let in a document that does not match. A query must then `confirm` each of its results.
  bool needs_recheck() const { return has_regex_; }
  /// Whether the document matches. Throws `regex_too_complex`, as a query without the index would.
  bool confirm(const Document& document, Budget& budget) const;
  /// The filter's contribution to the identity that an index's id is a digest of.
  std::string identity() const;

 private:
  std::optional<Selector> selector_;
  bool has_regex_ = false;
};

/// The step of a column that stands for each element of an array.
inline constexpr std::string_view kEachElement = "[]";
bool names_elements(const FieldPath& column);
/// For a column that names elements: the path to their array, and the path within an element.
std::pair<FieldPath, FieldPath> split_at_elements(const FieldPath& column);

/// The keys of the rows that stand for documents whose elements would take too much room. They sort first.
KeyRange oversized_rows();

/// A Mango index of type `json`. A document that has all its columns gets one `ViewRow`, whose key is the array of
/// their values and whose value is null. An `_id` column is in the order of its bytes, as in `_all_docs`.
///
/// If columns name the elements of an array, the document gets a row for each element that has them all, and equal rows
/// count once. A value that is not an array counts as its only element, as it does for `$in`. A document whose rows
/// would be far larger than itself gets one of the `oversized_rows` instead, whose key is null.
class JsonIndex final : public IndexDefinition {
 public:
  JsonIndex(std::vector<FieldPath> columns, PartialFilter filter, bool partitioned);

  const std::vector<FieldPath>& columns() const { return columns_; }
  /// The columns as a message names them: `a` and `b`.
  std::string column_names() const;
  bool has_elements() const { return array_.has_value(); }
  const PartialFilter& filter() const { return filter_; }
  bool is_partial() const { return !filter_.admits_all(); }

  std::vector<std::vector<IndexRow>> rows_of(std::span<const Document> documents) const override;
  std::string collated(JsonView key) const override;
  std::optional<KeyRange> summarised_keys() const override { return KeyRange::all(); }

 private:
  std::optional<IndexRow> row_of(std::string_view id, std::span<const JsonView> values) const;
  std::vector<IndexRow> rows_of_elements(std::string_view id, JsonView json, std::span<JsonView> values) const;

  std::vector<FieldPath> columns_;
  PartialFilter filter_;
  FieldSet fields_;
  std::vector<FieldId> column_fields_;
  /// The array whose elements the columns name, and the field that stands for one of them.
  std::optional<FieldId> array_;
  FieldId element_ = kRootField;
  /// Whether a column or the filter may name a special member, such as `_id`, which a stored body lacks.
  bool needs_whole_document_;
};

/// The `JsonIndex` of one member of `views` in a design document whose language is `query`.
/// Throws `invalid_design_doc`, or a selector's error.
std::shared_ptr<const JsonIndex> parse_json_index(JsonView view_member, bool partitioned);

}  // namespace sectional::mango
