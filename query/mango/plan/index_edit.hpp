#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json_view.hpp"
#include "query/design/named_index.hpp"

// Creating and deleting Mango indexes, as edits of design documents' bodies.

namespace sectional::mango {

/// The body of `POST /{db}/_index`.
struct NewIndex {
  /// `design_id` and `name` default to a digest of the request, so that repeating the request creates nothing.
  std::string design_id;
  std::string name;
  IndexKind kind = IndexKind::mango;
  /// The JSON to store for the index, as a member of the design document's `views` or `indexes`.
  std::string source;
  /// Whether the index is partitioned. If unset, the database's default applies.
  std::optional<bool> partitioned;

  /// Throws a 400 that names the fault.
  static NewIndex parse(JsonView body);
};

/// The design document's body with the index in it, or nothing if it is there already. `body` is missing for a new
/// design document. Throws a 400 if the design document has another language or scope.
std::optional<std::string> with_index(JsonView body, const NewIndex& index, bool partitioned_by_default);

/// The body without that index, or nothing if no index would be left, and the design document should go.
/// `type` is `json` or `text`. Throws `not_found`.
std::optional<std::string> without_index(JsonView body, std::string_view type, std::string_view name);

/// Whether a design document holds Mango indexes, that is, whether its language is `query`.
bool holds_indexes(JsonView body);

/// The design documents that the body of `_index/_bulk_delete` names.
std::vector<std::string> parse_bulk_delete(JsonView body);

}  // namespace sectional::mango
