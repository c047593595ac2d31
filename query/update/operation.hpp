#pragma once

#include <optional>

#include "model/document.hpp"
#include "query/mango/selector/selector.hpp"
#include "query/update/patch.hpp"

namespace sectional::update {

/// A step of a transaction, or a patch by itself, without the document that it is for. Its effect depends on that
/// document as the shard's primary has it.
struct Operation {
  enum class Kind {
    patch,
    /// Writes a given body, by the same rules of revisions as any edit.
    put,
    /// Writes a given body in the place of whatever is there.
    overwrite,
    remove,
    /// Fails unless the document is as described.
    check,
    get,
  };

  Kind kind = Kind::get;
  /// It is set for the kind `patch`.
  std::optional<Patch> change;
  /// What the document must match. A missing one is matched as one that has only its id.
  std::optional<mango::Selector> condition;
  bool upserts = false;
  /// For a check: whether the document must be there, or must not.
  std::optional<bool> exists;

  bool writes() const { return kind != Kind::check && kind != Kind::get; }
};

/// An operation as a request gives it, with the document that it is for.
struct Step {
  Operation operation;
  /// It has a body only for `put` and `overwrite`, and these may lack an id.
  DocumentInput document;
};

inline constexpr std::size_t kMostTransactionSteps = 1000;

// Each parser throws a 400 that names the fault. `max_depth` is how deep a document may nest.

/// Parses the body of a `PATCH`. A merge patch may have `_id` and `_rev`.
Step parse_patch_request(JsonView body, Patch::Format format, std::size_t max_depth, Budget& budget);
/// Parses the body of a `_transaction`.
std::vector<Step> parse_transaction(JsonView body, std::size_t max_depth, Budget& budget);
/// Parses the body of a `_bulk_update`, but for `dry_run`. The selector becomes the condition.
Operation parse_bulk_update(JsonView body, std::size_t max_depth, Budget& budget);

}  // namespace sectional::update
