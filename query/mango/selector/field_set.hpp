#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json_view.hpp"

namespace sectional::mango {

/// The steps of a dotted field name: member names, or array indexes in decimal.
using FieldPath = std::vector<std::string>;

/// Splits at dots; a backslash makes the next character literal. Throws `invalid_field_name`.
FieldPath parse_field_path(std::string_view name);
/// The spelling that `parse_field_path` reads back.
std::string field_name(const FieldPath& path);

inline bool is_id(const FieldPath& path) {
  return path.size() == 1 && path.front() == "_id";
}

/// A field's index in a `FieldSet`.
using FieldId = std::uint32_t;
/// The value that the paths start from.
inline constexpr FieldId kRootField = 0;

/// A tree of field paths, whose values are all found in one pass over a document. The cost is therefore the number of
/// paths plus the document's size, not their product.
class FieldSet {
 public:
  struct Field {
    std::string name;
    FieldId parent = kRootField;
    std::uint32_t depth = 0;
    std::map<std::string, FieldId, std::less<>> children;
  };

  /// Adds the path below `parent`, with its ancestors. Equal paths get the same id, and a parent a lower one than its
  /// children. Throws `invalid_field_name` for a path that is deeper than any document.
  FieldId add(const FieldPath& path, FieldId parent = kRootField);
  std::optional<FieldId> find(const FieldPath& path) const;

  std::size_t size() const { return fields_.size(); }
  const Field& operator[](FieldId id) const { return fields_[id]; }
  FieldPath path(FieldId id) const;

  /// Sets `values[id]` to `value`, and the values of the fields below it that `value` has. It leaves the others
  /// alone. `values` has `size()` items.
  void resolve(FieldId id, JsonView value, std::span<JsonView> values) const;
  /// The same, but it first forgets the values of the fields below.
  void replace(FieldId id, JsonView value, std::span<JsonView> values) const;

 private:
  std::vector<Field> fields_{1};
};

}  // namespace sectional::mango
