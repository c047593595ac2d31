#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sectional {

class Engine;

struct FamilyStats {
  std::string name;
  /// Of table files and blob files.
  std::uint64_t file_bytes = 0;
  std::uint64_t memtable_bytes = 0;
  std::uint64_t level0_files = 0;
  std::uint64_t pending_compaction_bytes = 0;
};

/// What RocksDB keeps count of anyway. Its `Statistics` stay off, since every read would pay for them.
struct StoreStats {
  std::vector<FamilyStats> families;
  std::uint64_t cache_bytes = 0;
  std::uint64_t cache_capacity = 0;
  std::uint64_t running_compactions = 0;
  std::uint64_t running_flushes = 0;
  std::uint64_t snapshots = 0;
  std::uint64_t free_disk_bytes = 0;
  bool writable = false;

  // Since the store was opened.
  std::uint64_t commits = 0;
  std::uint64_t log_bytes = 0;
  std::uint64_t log_syncs = 0;
  std::uint64_t stalled_microseconds = 0;
  std::uint64_t background_errors = 0;
};

/// It blocks.
StoreStats read_store_stats(const Engine& engine);

}  // namespace sectional
