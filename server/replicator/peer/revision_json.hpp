#pragma once

#include <span>
#include <string>

#include "base/json/json_view.hpp"

namespace sectional::replicator {

/// For a peer's JSON. It is deeper than any target takes, so such a document is refused alone and not with its batch.
inline constexpr std::size_t kMaxDepth = 1020;

/// Whether this is a revision as the protocol carries it: with `_id`, `_rev` and `_revisions`.
bool is_revision(JsonView json);

/// Whether each of `revisions` is one of `documents`, or in the history of one.
bool covers(std::span<const std::string> documents, std::span<const std::string> revisions);

}  // namespace sectional::replicator
