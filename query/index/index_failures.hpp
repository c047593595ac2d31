#pragma once

#include <cstdint>
#include <string>

#include "storage/shard/shard_store.hpp"

namespace sectional {

/// The documents that an index has no rows of because its function failed on them.
struct IndexFailures {
  std::uint64_t documents = 0;
  /// Of those, the one that changed last: its sequence, its id and its error.
  Sequence sequence = 0;
  std::string id;
  std::string error;

  /// It reads a record for each such document.
  static IndexFailures read(ShardReader& shard, IndexId index);
  IndexFailures& operator+=(const IndexFailures& other);
};

/// Keeps the records of an index's failures during one step of the index.
class FailureRecords {
 public:
  FailureRecords(ShardReader& shard, Batch& batch, IndexId index);

  void note(const Document& document, std::string_view error);
  /// Removes a document's record, if it has one.
  void clear(const std::string& id);

 private:
  Reader& reader_;
  Batch& batch_;
  std::string prefix_;
  bool has_any_ = false;
};

}  // namespace sectional
