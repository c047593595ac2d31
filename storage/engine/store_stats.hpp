#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sectional {

class Engine;

struct FamilyStats {
  std::string name;
  /// The size of the family's table files and blob files.
  std::uint64_t file_bytes = 0;
  std::uint64_t memtable_bytes = 0;
  std::uint64_t level0_files = 0;
  std::uint64_t pending_compaction_bytes = 0;
};

/// The figures that RocksDB maintains anyway. Its `Statistics` stay off, since every read would pay for them.
struct StoreStats {
  std::vector<FamilyStats> families;
  std::uint64_t cache_bytes = 0;
  std::uint64_t cache_capacity = 0;
  std::uint64_t running_compactions = 0;
  std::uint64_t running_flushes = 0;
  std::uint64_t snapshots = 0;
  std::uint64_t free_disk_bytes = 0;
  std::uint64_t disk_bytes = 0;
  bool writable = false;

  // The remaining fields count from when the store was opened.
  std::uint64_t commits = 0;
  std::uint64_t log_bytes = 0;
  std::uint64_t log_syncs = 0;
  std::uint64_t stalled_microseconds = 0;
  std::uint64_t background_errors = 0;
};

/// It blocks.
StoreStats read_store_stats(const Engine& engine);

}  // namespace sectional
