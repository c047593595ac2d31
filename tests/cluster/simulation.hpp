#pragma once

#include <cstdint>

namespace sectional::cluster::simulation {

/// A safeguard that the simulation takes away, to show that it would notice.
enum class Flaw {
  none,
  /// Every message seems to be of its receiver's epoch.
  no_epoch_check,
  /// A replica that is not in sync can be promoted.
  promotes_any_replica,
  /// A node trusts whatever folder it starts on, even an old one.
  believes_old_folders,
};

struct Totals {
  std::uint64_t acknowledged = 0;
  std::uint64_t reads = 0;
  std::uint64_t epochs = 0;
  std::uint64_t snapshots = 0;
  std::uint64_t rollbacks = 0;
  /// How many histories had a primary with as many entries in flight as it may have.
  std::uint64_t full_windows = 0;
};

/// Simulates a minute of one shard with faults and moves, then a time without, in which it must heal and fall silent.
/// The same seed gives the same history. Throws `Violation`, or whatever a flawed replica makes its disk throw.
void simulate(std::uint64_t seed, Flaw flaw, Totals& totals);

}  // namespace sectional::cluster::simulation
