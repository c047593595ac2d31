#pragma once

#include <rocksdb/db.h>

#include <vector>

#include "storage/engine/engine.hpp"

namespace sectional {

/// RocksDB 7.8 would use the hint of such a key for a range deletion too, which is in another list. So none may start
/// at one.
bool takes_insert_hint(Family family, std::string_view key);

/// How RocksDB is set up. None of it is part of the stored format, except the families' names.
struct Tuning {
  explicit Tuning(std::uint64_t memory);

  std::shared_ptr<rocksdb::Cache> cache;
  rocksdb::DBOptions database;
  /// In the order of `Family`.
  std::vector<rocksdb::ColumnFamilyDescriptor> families;
};

}  // namespace sectional
