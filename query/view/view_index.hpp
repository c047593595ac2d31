#pragma once

#include <memory>

#include "model/collation.hpp"
#include "query/index/definition.hpp"
#include "query/index/reducer.hpp"
#include "query/js/sandbox.hpp"

namespace sectional {

/// The members of a design document's `options` that shape its views.
struct ViewOptions {
  bool partitioned = false;
  Collation collation = Collation::unicode;
  bool include_design = false;
  bool local_seq = false;
};

/// A JavaScript view. Its rows are `ViewRow`s.
class ViewIndex final : public IndexDefinition {
 public:
  /// For a view without a reduce function, pass a `reduce` whose source is empty. Throws `invalid_design_doc`.
  ViewIndex(Script map, const Script& reduce, ViewOptions options, Sandbox& sandbox, const Settings& settings);

  std::vector<std::vector<IndexRow>> rows_of(std::span<const Document> documents) const override;
  std::vector<std::vector<IndexRow>> rows_and_failures(std::span<const Document> documents,
                                                       DocumentFailures& failures) const override;
  bool maps_jointly() const override;
  void map_jointly(std::span<const Document> documents, std::span<JointRows> indexes) const override;
  bool includes_design_documents() const override { return options_.include_design; }
  Collation collation() const override { return options_.collation; }
  std::optional<KeyRange> summarised_keys() const override { return KeyRange::all(); }
  /// Null if the view has no reduce function, and also for `_count`, since every summary has a count anyway.
  const Reducer* reducer() const override { return reducer_.get(); }

 private:
  std::vector<std::string> inputs_of(std::span<const Document> documents) const;
  std::vector<std::vector<IndexRow>> rows_from(std::span<const Document> documents,
                                               const std::vector<std::string>& outputs) const;

  Script map_;
  ViewOptions options_;
  Sandbox& sandbox_;
  std::unique_ptr<const Reducer> reducer_;
};

}  // namespace sectional
