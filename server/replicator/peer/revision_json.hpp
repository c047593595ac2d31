#pragma once

#include <span>
#include <string>

#include "base/json/json_view.hpp"

namespace sectional::replicator {

/// The deepest JSON that is read from a peer. It is more than any target accepts, so that a document that is too deep
/// is refused alone, and does not fail its batch.
inline constexpr std::size_t kMaxDepth = 1020;

/// Whether this is a revision as the protocol carries it: with `_id`, `_rev` and `_revisions`.
bool is_revision(JsonView json);

/// Whether each of `revisions` is one of `documents`, or in the history of one.
bool covers(std::span<const std::string> documents, std::span<const std::string> revisions);

}  // namespace sectional::replicator
