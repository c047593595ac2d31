#pragma once

#include <string>
#include <vector>

#include "query/design/named_index.hpp"
#include "query/js/sandbox.hpp"
#include "query/view/view_index.hpp"

namespace sectional {

namespace mango {
class Selector;
}

/// The database that a design document belongs to, and what its indexes run on.
struct DesignContext {
  std::string database;
  std::string uuid;
  bool partitioned;
  /// Whether a design document without `options.partitioned` is partitioned.
  bool partitioned_by_default;
  Sandbox& sandbox;
  const Settings& settings;
};

/// A live design document, parsed.
struct DesignDocument {
  /// The document's id, with its `_design/` prefix.
  std::string id;
  /// The document's JSON, without special members such as `_id`.
  std::string body;
  std::string language;
  /// `options.partitioned` is the scope of all its indexes.
  ViewOptions options;
  std::vector<NamedIndex> indexes;
  /// The scripts that must compile before the document may be saved.
  std::vector<Script> scripts;
  /// The document's `validate_doc_update` function, if it has one.
  std::optional<Script> validator;
  /// The same in Mango's language. `{"newDoc": ..., "oldDoc": ...}` must match it.
  std::shared_ptr<const mango::Selector> validating_selector;

  /// Parses the document without running any JavaScript. Throws `invalid_design_doc`.
  static DesignDocument parse(std::string id, std::string body, const DesignContext& context);
  /// Throws `compilation_error` unless every script is a function. It blocks.
  void check_scripts(Sandbox& sandbox, Budget& budget) const;

  /// Makes the `Script` for a function outside any index, such as a filter. Its `require` and `this` reach the whole
  /// design document.
  Script function(const std::string& path, std::string source, const DesignContext& context) const;

  /// A member of `views`, which in Mango's language is a JSON index. Throws `not_found`.
  const NamedIndex& view(std::string_view name) const;
  /// A member of `indexes`, which in Mango's language is a text index, or else of `nouveau`. Throws `not_found`.
  const NamedIndex& search_index(std::string_view name, bool is_nouveau = false) const;
};

/// Whether an index of this kind is defined under `views`, as opposed to `indexes`.
inline bool is_view(IndexKind kind) {
  return kind == IndexKind::view || kind == IndexKind::mango;
}

}  // namespace sectional
