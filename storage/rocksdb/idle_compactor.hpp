#pragma once

#include <rocksdb/db.h>

#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "storage/rocksdb/snapshots.hpp"
#include "storage/rocksdb/write_gate.hpp"

namespace sectional {

/// Flushes memtables and merges level 0 while writes pause, on its own thread. A read searches every memtable and every
/// file of level 0, and RocksDB merges those only when more writes come. It also releases the cached `Snapshots` a few
/// times a second, and compacts away the long runs of erased keys that scans meet, whether writes pause or not.
class IdleCompactor {
 public:
  IdleCompactor(rocksdb::DB& db, std::vector<rocksdb::ColumnFamilyHandle*> families, Snapshots& snapshots,
                const WriteGate& gate);
  /// Ends all of RocksDB's background work.
  ~IdleCompactor();

  /// `key` is in the run. Any thread may call it.
  void report_erased_run(rocksdb::ColumnFamilyHandle* family, std::string key);

 private:
  void work(const std::stop_token& stop);
  void compact_erased_runs();
  void flush(rocksdb::ColumnFamilyHandle* family);
  void merge_level_zero(rocksdb::ColumnFamilyHandle* family);

  rocksdb::DB& db_;
  const std::vector<rocksdb::ColumnFamilyHandle*> families_;
  Snapshots& snapshots_;
  const WriteGate& gate_;
  std::mutex mutex_;
  /// For each family, a key of the run that was reported last.
  std::map<rocksdb::ColumnFamilyHandle*, std::string> erased_runs_;
  Deadline rests_until_;
  std::jthread thread_;
};

}  // namespace sectional
