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
  /// The suffix of `identity()` for a filter with a `$regex`. It keeps the index distinct from one built in format 1,
  /// which omits a document on which a `$regex` exceeded its limits.
  std::string_view format_suffix() const { return has_regex_ ? " admits undecided" : ""; }

 private:
  std::optional<Selector> selector_;
  bool has_regex_ = false;
};

/// A Mango index of type `json`. A document that has all its columns gets one `ViewRow`, whose key is the array of
/// their values and whose value is null. An `_id` column is in the order of its bytes, as in `_all_docs`.
class JsonIndex final : public IndexDefinition {
 public:
  JsonIndex(std::vector<FieldPath> columns, PartialFilter filter, bool partitioned);

  const std::vector<FieldPath>& columns() const { return columns_; }
  const PartialFilter& filter() const { return filter_; }
  bool is_partial() const { return !filter_.admits_all(); }

  std::vector<std::vector<IndexRow>> rows_of(std::span<const Document> documents) const override;
  std::string collated(JsonView key) const override;

 private:
  std::vector<FieldPath> columns_;
  PartialFilter filter_;
  FieldSet fields_;
  std::vector<FieldId> column_fields_;
  /// Whether a column or the filter may name a special member, such as `_id`, which a stored body lacks.
  bool needs_whole_document_;
};

/// The `JsonIndex` of one member of `views` in a design document whose language is `query`.
/// Throws `invalid_design_doc`, or a selector's error.
std::shared_ptr<const IndexDefinition> parse_json_index(JsonView view_member, bool partitioned);

}  // namespace sectional::mango
