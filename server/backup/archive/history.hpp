#pragma once

#include <set>

#include "server/backup/archive/records.hpp"

namespace sectional::backups {

/// The moments from `from` through `to`.
struct Window {
  WallTime from;
  WallTime to;
};

/// Sorts windows, and joins those that touch.
std::vector<Window> join_windows(std::vector<Window> windows);

struct Chain {
  /// The oldest first. There is none while the chain's first snapshot is being sent.
  std::vector<Base> bases;
  /// Nothing until a node has told how far it goes.
  std::optional<Progress> progress;
};

/// One chain's part in a restore: the mutations of these hashes, in its base and then in its log.
struct RestoreStep {
  const Base* base;
  const Progress* progress;
  std::vector<HashRange> ranges;
};

/// What an archive has of one database, and what follows from that. It reads no file.
struct History {
  std::string uuid;
  std::set<WallTime> described_at;
  /// The newest description. There is none while the first is being written, or if it has been lost.
  std::optional<Description> description;
  std::optional<WallTime> deleted_at;
  /// By their ids.
  std::map<std::string, Chain> chains;

  /// The moments at which all of these hashes can be restored, in order.
  std::vector<Window> windows(HashRange hashes = HashRange::all()) const;
  /// The steps that restore these hashes, in order. They point into the history. `at` must be in a window.
  std::vector<RestoreStep> plan(WallTime at, HashRange hashes) const;
  /// For a database without a window: whether that is because its first files are still being sent, and not lost.
  bool is_on_its_way(WallTime now) const;
  /// The time of the description that holds at a moment. There must be one.
  WallTime described_for(WallTime at) const;
};

}  // namespace sectional::backups
