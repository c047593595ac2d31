#pragma once

#include <rocksdb/db.h>

#include <thread>
#include <vector>

#include "storage/rocksdb/snapshots.hpp"
#include "storage/rocksdb/write_gate.hpp"

namespace sectional {

/// Flushes memtables and merges level 0 while writes pause, on its own thread. A read searches every memtable and every
/// file of level 0, and RocksDB merges those only when more writes come. It also releases the cached `Snapshots` a few
/// times a second.
class IdleCompactor {
 public:
  IdleCompactor(rocksdb::DB& db, std::vector<rocksdb::ColumnFamilyHandle*> families, Snapshots& snapshots,
                const WriteGate& gate);
  /// Ends all of RocksDB's background work.
  ~IdleCompactor();

 private:
  void work(const std::stop_token& stop);
  void flush(rocksdb::ColumnFamilyHandle* family);
  void merge_level_zero(rocksdb::ColumnFamilyHandle* family);

  rocksdb::DB& db_;
  const std::vector<rocksdb::ColumnFamilyHandle*> families_;
  Snapshots& snapshots_;
  const WriteGate& gate_;
  std::jthread thread_;
};

}  // namespace sectional
