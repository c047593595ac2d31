#pragma once

#include <cstdint>
#include <vector>

#include "model/ids.hpp"

namespace sectional {

/// Identifies a run. Every database begins with run 0, and later runs have random ids.
enum class RunId : std::uint64_t {};

/// A stretch of a database's sequences that was issued with no chance of a rollback in between. A data folder that is
/// restored from an older copy issues the same numbers again, but in another run, and a sequence token names its run.
struct Run {
  /// The run lasts from here until the next run's first sequence.
  Sequence first = 0;
  RunId id{};

  /// A run with a new id.
  static Run from(Sequence first);
};

/// A database's runs in order. Sequences before the first are of run 0.
using Timeline = std::vector<Run>;

/// Appends a run, and removes any runs that start at or after its first sequence.
void start_run(Timeline& timeline, Run run);

}  // namespace sectional
