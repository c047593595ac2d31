#pragma once

#include <cstdint>
#include <vector>

#include "model/ids.hpp"

namespace sectional {

/// Random, but for 0, the run with which every database begins.
enum class RunId : std::uint64_t {};

/// A stretch of a database's sequences that was drawn with no chance of a rollback in between. A folder that is put
/// back from an older copy draws the same numbers again, but in another run, and a token names its run.
struct Run {
  /// It lasts until the next run's first sequence.
  Sequence first = 0;
  RunId id{};

  /// A run with a new id.
  static Run from(Sequence first);
};

/// A database's runs in order. Sequences before the first are of run 0.
using Timeline = std::vector<Run>;

/// Adds a run, in the place of any that start at or after it.
void start_run(Timeline& timeline, Run run);

}  // namespace sectional
