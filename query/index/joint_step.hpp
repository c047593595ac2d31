#pragma once

#include "query/index/index_step.hpp"

namespace sectional {

inline constexpr std::size_t kMostJointIndexes = 64;
/// With more documents than this, an index gains little from sharing a step.
inline constexpr std::size_t kMostJointDocuments = 64;

/// Brings indexes that map jointly up to date on one shard, with one read of the changes, one mapping and one commit.
/// It blocks. It gives a result for each, or none if they must step alone: when one is still being built, or when the
/// changes are many, large, or have a purge among them. It then changes nothing, nor if it throws.
std::vector<StepResult> advance_jointly(const ShardStore& store, std::span<const IndexDefinition* const> definitions);

}  // namespace sectional
