#pragma once

#include <rocksdb/db.h>

#include <vector>

namespace sectional {

/// How RocksDB is set up. None of it is part of the stored format, except the families' names.
struct Tuning {
  explicit Tuning(std::uint64_t memory);

  rocksdb::DBOptions database;
  /// In the order of `Family`.
  std::vector<rocksdb::ColumnFamilyDescriptor> families;
};

}  // namespace sectional
