#pragma once

#include <optional>
#include <string>
#include <variant>

#include "model/ids.hpp"
#include "model/revision.hpp"
#include "storage/records.hpp"

// A mutation is a change that has been judged and will happen. It is plain data, and applying the same mutations in
// the same order to two copies of a shard leaves them the same.

namespace sectional {

/// Merges a revision into a document's tree.
struct RevisionMutation {
  std::string id;
  RevisionPath path;
  bool deleted = false;
  std::string body;
  Sequence sequence = 0;
  std::uint64_t revs_limit = 0;
};

/// Writes a local document, or without a record deletes it.
struct LocalMutation {
  Scope owner;
  std::string id;
  std::optional<LocalRecord> record;
};

using Mutation = std::variant<RevisionMutation, LocalMutation>;

}  // namespace sectional
