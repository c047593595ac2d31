#pragma once

#include "query/index/definition.hpp"
#include "query/index/index_state.hpp"

namespace sectional {

inline constexpr std::size_t kMostJointIndexes = 64;
/// With more documents than this, an index gains little from sharing a step.
inline constexpr std::size_t kMostJointDocuments = 64;

/// What a step has made of one index. `lowest_written` is as in `advance_index`.
struct StepResult {
  IndexState state;
  std::optional<std::string> lowest_written;
};

/// Brings indexes that map jointly up to date on one shard, with one read of the changes, one mapping and one commit.
/// It blocks. It gives a result for each, or none if they must step alone: when one is still being built, or when the
/// changes are many, large, or have a purge among them. It then changes nothing, nor if it throws.
std::vector<StepResult> advance_jointly(const ShardStore& store, std::span<const IndexDefinition* const> definitions);

}  // namespace sectional
