#pragma once

#include <memory>

#include "model/routing.hpp"
#include "storage/shard/mutation.hpp"
#include "storage/shard/shard_store.hpp"

// A shard is copied as a snapshot, and then kept up to date from its log. Both are read as streams of mutations.

namespace sectional {

enum class SnapshotKind {
  /// Every leaf, attachment, local document and kept answer, and each partition's usage.
  backup,
  /// The halves of `backup`: everything but the local documents, and the local documents alone.
  documents,
  local_documents,
  /// Everything in `backup`, and what the log's mutations may rely on or a client may miss: unfinished uploads, old
  /// revisions' bodies and the records and counts of purges.
  replica,
  /// The local documents that are private to no partition.
  shared_local_documents,
};

/// The mutations that rebuild a shard as it is now. A document's attachments come before it, and its leaves together.
/// `range` is the shard's range of hashes. The budget must have a `ReadSnapshot`.
std::unique_ptr<MutationStream> read_snapshot(std::shared_ptr<const ShardStore> store, HashRange range,
                                              SnapshotKind kind, Budget& budget);

}  // namespace sectional
