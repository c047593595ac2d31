#pragma once

#include "base/budget.hpp"

namespace sectional {
class Catalog;
}

namespace sectional::cluster {

struct Context;

/// Has other members lead this node's shards and run its jobs, while it still serves. Returns once no shard needs it
/// that another member could take, at the deadline, or if etcd is away. It blocks.
void hand_over(const Context& context, const Catalog& catalog, Deadline deadline);

}  // namespace sectional::cluster
