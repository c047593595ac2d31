#pragma once

#include <memory>
#include <optional>

#include "query/row_stream.hpp"
#include "storage/shard/shard_store.hpp"

// Scans of one shard: its documents, an index of `ViewRow`s, or its changes.

namespace sectional {

struct RowsRequest {
  Scope scope;
  Scan scan;
  /// The index must have every change up to here; see `StoredIndex`.
  Sequence fresh_to = 0;
  /// If given, the reply counts the scope's rows in this range.
  std::optional<KeyRange> count_within;
  /// Whether a scan without an index is of the local documents.
  bool local = false;
};

struct RowsReply {
  std::unique_ptr<RowStream> rows;
  /// The rows in `count_within`.
  std::uint64_t total = 0;
  /// Those of them that come before the scan's first range.
  std::uint64_t offset = 0;
  /// If the rows lack some of the shard's changes, the sequence up to which they have all.
  std::optional<Sequence> stale_at;
};

RowsReply read_rows(const std::shared_ptr<const ShardStore>& store, const std::shared_ptr<const RowsRequest>& request,
                    Budget& budget);

/// The documents whose latest change lies above `after` and not above `through`.
struct ChangesRequest {
  Scope scope;
  Sequence after = 0;
  Sequence through = 0;
  Direction direction = Direction::ascending;
};

/// A row's position is its sequence, as a fixed64.
std::unique_ptr<RowStream> read_changes(const std::shared_ptr<const ShardStore>& store, const ChangesRequest& request,
                                        Budget& budget);

}  // namespace sectional
