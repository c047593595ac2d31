#pragma once

#include "cluster/placement/placement.hpp"
#include "cluster/replica/shard_config.hpp"

namespace sectional::cluster {

/// The one change that takes a shard closer to having a live primary, and then to its target. Nothing if it is there,
/// or has to wait for its copies. `members` must be at least as new as `config`.
///
/// A copy moves by adding the new one, waiting until it is in sync, and only then removing the old one.
std::optional<ShardConfig> steer(const ShardConfig& config, const ShardPlacement& target, const Members& members);

}  // namespace sectional::cluster
