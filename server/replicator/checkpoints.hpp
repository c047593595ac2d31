#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "base/time_source.hpp"
#include "server/replicator/peer/peer.hpp"
#include "server/replicator/progress.hpp"

namespace sectional::replicator {

/// The log of one replication, kept as `_local/{id}` on both its peers. Each run adds a session to its history, and
/// starts from the newest session that both know, so a peer that was restored from a backup misses nothing.
class Checkpoints {
 public:
  /// Reads both peers' logs, unless `spec` turns checkpoints off. The peers must outlive this object.
  Checkpoints(const Spec& spec, std::string id, Peer& source, Peer& target, const TimeSource& time);

  /// Where this run starts.
  const std::string& start_seq() const { return start_seq_; }
  /// The progress of a run that has yet to copy anything: where it starts, and what was refused before that.
  Progress start() const;
  /// Records that the target has everything up to `progress.through_seq`.
  void record(const Progress& progress);
  /// Writes the members of the log as it stands, for the answer to `_replicate`.
  void put_members(JsonWriter& json) const;

 private:
  void resume(JsonView source_log, JsonView target_log);
  std::string session_entry(const Progress& progress) const;
  void write(Peer& peer, const std::optional<Refusal>& last_failure) const;

  const bool stored_;
  const std::string id_;
  Peer& source_;
  Peer& target_;
  const TimeSource& time_;
  const std::string session_id_;
  const std::time_t started_ = time_.seconds_since_1970();
  std::string start_seq_;
  std::uint64_t earlier_failures_ = 0;
  std::optional<Refusal> last_earlier_failure_;
  /// The sessions as JSON objects, newest first.
  std::vector<std::string> history_;
  bool has_recorded_ = false;
};

}  // namespace sectional::replicator
