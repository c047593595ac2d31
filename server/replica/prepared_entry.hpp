#pragma once

#include <memory>
#include <vector>

#include "cluster/replica/messages.hpp"
#include "cluster/replica/payload.hpp"
#include "server/shard/change_signal.hpp"
#include "storage/shard/shard_writer.hpp"

namespace sectional::cluster {

/// What applying a log entry changes, for the replica to act on once that has committed.
struct EntryEffects {
  PayloadKind kind = PayloadKind::ordinary;
  std::int64_t commit_time = 0;
  /// The shard's last sequence afterwards. It may be an earlier one if the entry takes none.
  Sequence last_sequence = 0;
  ChangeSummary changes;
  bool has_designs = false;
  /// The first sequence that this node drew for the entry, or 0 if it drew none.
  Sequence first_drawn = 0;
  std::vector<Receipt> receipts;
  /// As in `PayloadFields`. It is 0 on the primary, which knows.
  Position backed_up = 0;

  /// Completes the batch of a writer that has been given all the entry's mutations.
  static EntryEffects finish(ShardWriter& writer, PayloadKind kind, std::int64_t commit_time) {
    const auto last = writer.finish();
    return {
        kind, commit_time, last, {writer.changed_scopes(), writer.changed_id_hashes()}, writer.has_changed_designs()};
  }
};

/// An entry as its primary has made it. Checking the writes has already applied them to a batch, so the primary only
/// has to commit that when the entry commits.
struct PreparedEntry {
  std::unique_ptr<Batch> batch;
  /// Null if no log is to keep the entry.
  Payload payload;
  EntryEffects effects;
};

}  // namespace sectional::cluster
