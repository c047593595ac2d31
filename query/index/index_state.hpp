#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/shard/shard_store.hpp"

namespace sectional {

/// The progress of one index on one shard. It is committed atomically with the rows that it describes.
/// Stored as a phase byte, the seven numbers as varints, and then `resume_at`.
struct IndexState {
  enum class Phase : std::uint8_t {
    /// A new index first reads the documents in id order.
    mapping,
    /// The index builds its summary trees from its rows, in key order.
    summarising,
    /// The index follows the shard's changes. It can be read only in this phase.
    following,
  };

  Phase phase = Phase::mapping;
  /// In the `following` phase, every change up to this sequence is in the index.
  Sequence checkpoint = 0;
  /// How many documents the index has read since it was created.
  std::uint64_t documents_read = 0;
  std::uint64_t rows = 0;
  /// The total size of the rows' keys and values.
  std::uint64_t bytes = 0;
  /// How many documents have at least one row.
  std::uint64_t documents = 0;
  /// The last checkpoint at which the rows matched one snapshot of the shard. A step that stops short of the newest
  /// change skips the documents that changed again later, so it may index only part of an atomic batch.
  Sequence consistent_at = 0;
  /// The total time that the index's steps have taken.
  std::uint64_t microseconds = 0;
  /// The key at which the `mapping` or `summarising` phase resumes.
  std::string resume_at;

  bool has_reached(Sequence sequence) const {
    return sequence == 0 || (phase == Phase::following && checkpoint >= sequence);
  }

  /// The stored state, or nothing if the index has stored nothing yet.
  static std::optional<IndexState> read(ShardReader& shard, IndexId index);
  void write(Batch& batch, ShardId shard, IndexId index) const;
};

/// The indexes that have stored something in a shard, other than built-in ones.
std::vector<IndexId> stored_indexes(ShardReader& shard);

}  // namespace sectional
