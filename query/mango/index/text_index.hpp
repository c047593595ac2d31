#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "query/mango/index/json_index.hpp"
#include "query/search/index/field_index.hpp"

namespace sectional::mango {

/// The search field that `$text` reads.
inline constexpr std::string_view kDefaultField = "$default";
/// Marks a document with too many values to give each a key. It may match any condition.
inline constexpr std::string_view kOverflowField = "$overflow";

/// A field path as a text index names it. Array elements and members named by digits are all `[]`, since a
/// selector's `a.0` may mean either.
class TextPath {
 public:
  TextPath child(std::string_view step) const;
  TextPath below(const FieldPath& steps) const;
  TextPath element() const { return child("[]"); }

  const std::string& text() const { return text_; }
  bool is_id() const { return text_ == "._id"; }
  /// The search fields that hold the `key_term` of each value at this path, and the length of each array at it.
  std::string key_field() const { return "$key" + text_; }
  std::string size_field() const { return "$size" + text_; }

 private:
  std::string text_;
};

/// The search term for a value's key, or for a bound between keys. Terms preserve the order of their keys, but are not
/// unique: long strings with a common prefix share a term, as do all arrays, and all objects.
std::string key_term(std::string_view key);

/// A Mango index of type `text`. For each value it has a `key_term`, so that conditions on any type become ranges of
/// terms. Strings and numbers are also indexed under their field's name for sorting, and strings' words for `$text`.
class TextIndex final : public search::FieldIndex {
 public:
  /// `definition` is the `index` of a member of `indexes`.
  TextIndex(JsonView definition, bool partitioned);

  const PartialFilter& filter() const { return filter_; }
  bool is_partial() const { return !filter_.admits_all(); }
  bool has_keys(const TextPath& path) const;
  bool has_sizes(const TextPath& path) const { return array_lengths_ && has_keys(path); }
  bool sorts_by(const FieldPath& field) const;

 private:
  class Collector;
  using Names = std::set<std::string, std::less<>>;

  std::vector<std::vector<search::Field>> fields_of(std::span<const Document> documents,
                                                    DocumentFailures& failures) const override;

  PartialFilter filter_;
  bool default_field_;
  bool array_lengths_;
  /// The `TextPath`s of the listed fields, of those listed as strings, and of the listed ones and their ancestors.
  /// Without a list, every field is indexed.
  Names listed_;
  Names strings_;
  Names reachable_;
};

/// The `TextIndex` of one member of `indexes` in a design document whose language is `query`.
/// Throws a 400 if it is malformed.
std::shared_ptr<const IndexDefinition> parse_text_index(JsonView index_member, bool partitioned);

/// The name or description of the analyzer that a text index's definition gives `$text`.
JsonView default_field_analyzer(JsonView definition);

}  // namespace sectional::mango
