#pragma once

#include <string>
#include <vector>

#include "base/budget.hpp"
#include "model/routing.hpp"

namespace sectional {
class Catalog;
}

namespace sectional::cluster {

struct Context;

/// A shard that loses writes when some nodes are given up.
struct ShardLoss {
  std::string database;
  HashRange range;
  /// The node whose replica is furthest ahead. Empty if there is none, so that the shard starts empty.
  std::string kept_on;
  /// When that replica's last entry was made, in milliseconds since 1970, or 0 if it has none or does not know.
  std::int64_t kept_through = 0;
};

/// Lets the cluster go on without nodes that are gone for good, and returns what that loses. With `is_dry_run` it
/// changes nothing. Throws `bad_request` for a node that is up, and `service_unavailable` if a replica that matters is
/// on another node that is down. It blocks.
std::vector<ShardLoss> accept_loss(const Context& context, const Catalog& catalog,
                                   const std::vector<std::string>& names, bool is_dry_run, Budget& budget);

}  // namespace sectional::cluster
