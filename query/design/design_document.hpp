#pragma once

#include <string>
#include <vector>

#include "query/design/named_index.hpp"
#include "query/js/sandbox.hpp"
#include "query/view/view_index.hpp"

namespace sectional {

/// The database that a design document belongs to, and what its indexes run on.
struct DesignContext {
  std::string database;
  std::string uuid;
  bool partitioned;
  /// The scope of a design document without `options.partitioned`.
  bool partitioned_by_default;
  Sandbox& sandbox;
  const Settings& settings;
};

/// A live design document, parsed.
struct DesignDocument {
  /// With its `_design/` prefix.
  std::string id;
  /// JSON, without special members.
  std::string body;
  std::string language;
  /// `options.partitioned` is the scope of all its indexes.
  ViewOptions options;
  std::vector<NamedIndex> indexes;
  /// The JavaScript that must compile for it to be saved.
  std::vector<Script> scripts;
  /// Its `validate_doc_update`.
  std::optional<Script> validator;

  /// Runs no JavaScript. Throws `invalid_design_doc`.
  static DesignDocument parse(std::string id, std::string body, const DesignContext& context);
  /// Throws `compilation_error` unless every script is a function. It blocks.
  void check_scripts(Sandbox& sandbox, Budget& budget) const;

  /// One of its functions that is not an index's: `require` and `this` reach the whole design document.
  Script function(const std::string& path, std::string source, const DesignContext& context) const;

  /// A member of `views`, which in Mango's language is a JSON index. Throws `not_found`.
  const NamedIndex& view(std::string_view name) const;
  /// A member of `indexes`, which in Mango's language is a text index. Throws `not_found`.
  const NamedIndex& search_index(std::string_view name) const;
};

/// Whether it is defined under `views`, as against `indexes`.
inline bool is_view(IndexKind kind) {
  return kind == IndexKind::view || kind == IndexKind::mango;
}

}  // namespace sectional
