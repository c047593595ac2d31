#pragma once

#include <cstdint>
#include <vector>

#include "cli/import/bulk_writer.hpp"

namespace sectional {

/// Gathers documents into a batch for each shard, so that each request is one commit. Its memory is bounded.
class ShardBatches {
 public:
  /// Asks the server for the database's shards. If the server routes by another hash, all count as a single shard.
  ShardBatches(Remote& remote, bool partitioned, BulkWriter& writer);

  void add(NewDocument document);
  /// Writes what is left. Design documents go last, so that their validation functions do not reject the documents that
  /// came with them.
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
