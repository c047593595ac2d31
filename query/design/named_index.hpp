#pragma once

#include <memory>
#include <string>

#include "model/collation.hpp"
#include "query/index/definition.hpp"

namespace sectional {

enum class IndexKind { view, mango, search, text, nouveau };

/// An index under the name that a design document gives it.
struct NamedIndex {
  /// The design document's id, with its `_design/` prefix.
  std::string design_id;
  std::string name;
  IndexKind kind;
  std::shared_ptr<const IndexDefinition> definition;
  /// The JSON that defines the index: its member of the design document's `views`, `indexes` or `nouveau`.
  std::string source;
  Collation collation = Collation::unicode;

  bool is_unique() const;
};

}  // namespace sectional
