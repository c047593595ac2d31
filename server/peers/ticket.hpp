#pragma once

#include "cluster/membership.hpp"

namespace sectional::cluster {

/// Names a request that only reads, so that its sender can cancel it.
struct Ticket {
  Member sender;
  /// With 0, the request cannot be cancelled.
  std::uint64_t number = 0;
};

}  // namespace sectional::cluster
