#pragma once

#include <algorithm>
#include <vector>

#include "cluster/replica/replica_host.hpp"

namespace sectional::cluster {

/// How far one replica's log is stored, committed and applied. The entries after the last committed one are in doubt: a
/// later primary may replace them. There are never more than `kMostInFlight`.
class ReplicaLog {
 public:
  /// `unapplied` are the stored entries that follow `applied`.
  ReplicaLog(ReplicaHost& host, EntryId applied, std::vector<Entry> unapplied);

  Position applied() const { return applied_; }
  Position committed() const { return committed_.position; }
  /// The log is known to be on disk up to this position.
  Position stored() const { return stored_; }
  Position end() const { return committed() + in_doubt_.size(); }
  EntryId last() const { return id_at(end()); }
  LogTail tail() const;
  bool is_storing() const { return stores_ > 0; }
  bool is_installing() const { return is_installing_; }

  /// These two take a position from `committed` to `end`.
  EntryId id_at(Position position) const;
  std::vector<Entry> entries_after(Position position) const;
  /// Whether the log has this very entry, or has committed that position.
  bool holds(EntryId id) const {
    return id.position <= committed() || (id.position <= end() && id_at(id.position) == id);
  }

  /// Replaces whatever is in doubt from the first entry's position on.
  void store(std::vector<Entry> entries);
  /// Replaces the whole log. It must not be storing.
  void install(Snapshot snapshot);
  void commit(Position through);

  void on_stored();
  void on_applied(Position through);
  /// Adds an entry that the host has already stored and applied. All earlier entries must be applied.
  void on_written(EntryId id);

 private:
  void commit_implied() { commit(end() - std::min(end(), kMostInFlight)); }

  ReplicaHost& host_;
  EntryId committed_;
  std::vector<Entry> in_doubt_;
  Position applied_;
  Position stored_;
  /// How many calls of the host's `store` or `install` have yet to finish.
  unsigned stores_ = 0;
  bool is_installing_ = false;
};

}  // namespace sectional::cluster
