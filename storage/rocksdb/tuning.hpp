#pragma once

#include <rocksdb/db.h>

#include <vector>

#include "storage/engine/engine.hpp"

namespace sectional {

/// Whether the memtable inserts this key with a hint. No range deletion may start at such a key: RocksDB 7.8 would use
/// the same hint for it, though range deletions are in another skip list, and corrupt the memtable.
bool takes_insert_hint(Family family, std::string_view key);

/// How RocksDB is set up. None of it is part of the stored format, except the families' names.
struct Tuning {
  explicit Tuning(std::uint64_t memory);

  std::shared_ptr<rocksdb::Cache> cache;
  rocksdb::DBOptions database;
  /// The column families, in the order of `Family`.
  std::vector<rocksdb::ColumnFamilyDescriptor> families;
};

}  // namespace sectional
