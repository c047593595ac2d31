#pragma once

#include <cstdint>
#include <vector>

#include "cli/import/bulk_writer.hpp"

namespace sectional {

/// Gathers documents into a batch for each shard, so that each request is one commit. It holds a bounded amount.
class ShardBatches {
 public:
  /// Asks the server for the database's shards. One with another hash than Sectional's counts as a single shard.
  ShardBatches(Remote& remote, bool partitioned, BulkWriter& writer);

  void add(NewDocument document);
  /// Writes what is left. Design documents go last, so that their validation does not judge the documents that they
  /// came with.
  void finish();

 private:
  struct Batch {
    std::vector<NewDocument> documents;
    std::size_t bytes = 0;
  };

  Batch& batch_for(std::string_view id);
  void flush(Batch& batch);

  bool partitioned_;
  BulkWriter& writer_;
  /// The first hash of each shard, ascending from 0.
  std::vector<std::uint32_t> starts_;
  /// One for each shard, and a last one for design documents.
  std::vector<Batch> batches_;
  std::size_t held_bytes_ = 0;
};

}  // namespace sectional
