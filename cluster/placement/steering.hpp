#pragma once

#include "cluster/placement/placement.hpp"
#include "cluster/replica/shard_config.hpp"

namespace sectional::cluster {

/// The next configuration on a shard's way to a live primary, and then to its target placement. Nothing if the shard is
/// there, or has to wait for its replicas. `members` must be at least as new as `config`.
///
/// A replica moves by adding the new one, waiting until it is in sync, and only then removing the old one.
std::optional<ShardConfig> steer(const ShardConfig& config, const ShardPlacement& target, const Members& members);

}  // namespace sectional::cluster
