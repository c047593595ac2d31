#pragma once

#include <memory>
#include <optional>

#include "model/routing.hpp"
#include "query/row_stream.hpp"
#include "storage/shard/shard_store.hpp"

// Scans of one shard: its documents, an index of `ViewRow`s, or its changes.

namespace sectional {

struct RowsRequest {
  Scope scope;
  Scan scan;
  /// The read throws `IndexBehind` unless the index has every change up to this sequence. 0 accepts a stale index.
  Sequence min_sequence = 0;
  /// If given, the reply counts the scope's rows in this range.
  std::optional<KeyRange> count_within;
  /// Whether a scan without an index reads the `_local` documents instead of the ordinary ones.
  bool local = false;
  /// Whether it reads only the documents that have conflicts.
  bool conflicted = false;
  /// Whether the reply has no rows, and as its `total` the number of those in the scan's ranges.
  bool only_counts = false;
  /// Whether it reads the records of purges. A row's position ends in the purge's sequence, and its value is the
  /// revision.
  bool purged = false;
};

struct RowsReply {
  std::unique_ptr<RowStream> rows;
  /// The number of rows in the request's `count_within`.
  std::uint64_t total = 0;
  /// How many of the counted rows come before the scan's first range.
  std::uint64_t offset = 0;
  /// Set if the index is stale: the sequence up to which the rows have all of the scope's changes.
  std::optional<Sequence> stale_at;
};

RowsReply read_rows(const std::shared_ptr<const ShardStore>& store, const std::shared_ptr<const RowsRequest>& request,
                    Budget& budget);

/// Asks for the documents whose latest change has a sequence above `after` and not above `through`.
struct ChangesRequest {
  Scope scope;
  Sequence after = 0;
  Sequence through = 0;
  Direction direction = Direction::ascending;
  /// If set, only the documents that have these routing hashes.
  std::optional<HashRange> hashes;
  /// If false, the stream's documents may have `{}` in place of their bodies.
  bool with_bodies = true;
};

/// Streams the changed documents in sequence order. A row's position is its sequence, as a fixed64.
std::unique_ptr<RowStream> read_changes(const std::shared_ptr<const ShardStore>& store, const ChangesRequest& request,
                                        Budget& budget);

}  // namespace sectional
