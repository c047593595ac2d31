#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/shard/shard_store.hpp"

namespace sectional {

/// How far an index of one shard has got. It commits with the rows that it describes.
/// Stored as a phase byte, the seven numbers as varints, and then `resume_at`.
struct IndexState {
  enum class Phase : std::uint8_t {
    /// A new index reads the documents in id order,
    mapping,
    /// then builds its summary trees from its rows in key order,
    summarising,
    /// and from then on follows the shard's changes. Only now can it be read.
    following,
  };

  Phase phase = Phase::mapping;
  /// Once it is following, every change up to here is in the index.
  Sequence checkpoint = 0;
  /// How many documents it has read in its life.
  std::uint64_t documents_read = 0;
  std::uint64_t rows = 0;
  /// Of the rows' keys and values.
  std::uint64_t bytes = 0;
  /// Those that have rows.
  std::uint64_t documents = 0;
  /// The last checkpoint at which the rows were those of one moment. A step that stops short of the newest change
  /// skips the documents that changed again later, so it may have part of an atomic batch.
  Sequence whole_at = 0;
  /// The time that its steps have taken.
  std::uint64_t microseconds = 0;
  /// The key at which the first two phases go on.
  std::string resume_at;

  bool has_reached(Sequence sequence) const {
    return sequence == 0 || (phase == Phase::following && checkpoint >= sequence);
  }

  /// Nothing for an index that has stored nothing.
  static std::optional<IndexState> read(ShardReader& shard, IndexId index);
  void write(Batch& batch, ShardId shard, IndexId index) const;
};

/// The indexes that have stored something in a shard, other than built-in ones.
std::vector<IndexId> stored_indexes(ShardReader& shard);

}  // namespace sectional
