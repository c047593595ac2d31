#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "query/index/definition.hpp"
#include "query/search/analysis/analyzer.hpp"

namespace sectional::search {

/// One value of a document under a name. A name may have several, of any types.
struct Field {
  std::string name;
  /// A boolean becomes the term `true` or `false`.
  std::variant<std::string, double, bool> value;
  /// Whether queries can match the value.
  bool indexed = true;
  /// Whether an indexed value is also kept for sorting and grouping. Numbers always are.
  bool sortable = true;
  /// Whether the value is returned with a hit.
  bool stored = false;
  /// Whether `counts`, `ranges` and `drilldown` see the value.
  bool facet = false;
  /// Multiplies the score of its terms.
  double boost = 1;
  /// Whether a string goes through the analyzer. Otherwise it is one term.
  bool analyzed = true;
};

/// The most bytes of rows for one document. Each row repeats a field name and the id, so rows can dwarf their source.
inline constexpr std::size_t kMaxDocumentRowBytes = 128 << 20;

/// The rows of one document, or nothing if they would pass `kMaxDocumentRowBytes`.
std::optional<std::vector<IndexRow>> document_rows(std::string_view id, std::span<const Field> fields,
                                                   const Analyzers& analyzers);

/// An index that `Searcher` can query. A subclass says which fields a document has.
class FieldIndex : public IndexDefinition {
 public:
  const Analyzers& analyzers() const { return analyzers_; }

  std::vector<std::vector<IndexRow>> rows_of(std::span<const Document> documents) const final;
  std::vector<std::vector<IndexRow>> rows_and_failures(std::span<const Document> documents,
                                                       DocumentFailures& failures) const final;
  std::optional<KeyRange> summarised_keys() const final;
  const Reducer* reducer() const final;

 protected:
  /// `analyzer` is a description for `Analyzers`. `kind` names the subclass, and `source` is everything else that
  /// decides the fields. Throws `invalid_design_doc` for a bad analyzer.
  FieldIndex(bool partitioned, JsonView analyzer, std::string_view kind, std::string_view source);

  /// The fields of each document, in the documents' order. A document without fields is not in the index.
  virtual std::vector<std::vector<Field>> fields_of(std::span<const Document> documents,
                                                    DocumentFailures& failures) const = 0;

 private:
  Analyzers analyzers_;
};

}  // namespace sectional::search
