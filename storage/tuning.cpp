#include "storage/tuning.hpp"

#include <rocksdb/cache.h>
#include <rocksdb/compaction_filter.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/write_buffer_manager.h>

#include <algorithm>
#include <thread>

namespace sectional {
namespace {

constexpr std::uint64_t kMiB = 1 << 20;

/// The bodies of old revisions last until a compaction meets them.
class DropEverything : public rocksdb::CompactionFilter {
 public:
  bool Filter(int /*level*/, const rocksdb::Slice& /*key*/, const rocksdb::Slice& /*value*/, std::string* /*new_value*/,
              bool* /*changed*/) const override {
    return true;
  }
  const char* Name() const override { return "DropEverything"; }
};

rocksdb::ColumnFamilyOptions family_options(std::uint64_t memory, const std::shared_ptr<rocksdb::Cache>& cache) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = cache;
  table.block_size = 8 * 1024;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  // Indexes and filters count against the cache, so that memory does not grow with the data.
  table.cache_index_and_filter_blocks = true;
  table.pin_l0_filter_and_index_blocks_in_cache = true;

  rocksdb::ColumnFamilyOptions options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.write_buffer_size = std::clamp(memory / 16, kMiB, 64 * kMiB);
  options.max_write_buffer_number = 4;
  options.level_compaction_dynamic_level_bytes = true;
  options.compression = rocksdb::kLZ4Compression;
  options.bottommost_compression = rocksdb::kZSTD;
  return options;
}

}  // namespace

Tuning::Tuning(std::uint64_t memory) {
  const auto cache = rocksdb::NewLRUCache(memory);
  database.create_if_missing = true;
  database.create_missing_column_families = true;
  database.write_buffer_manager = std::make_shared<rocksdb::WriteBufferManager>(std::max(memory / 3, 8 * kMiB), cache);
  database.max_total_wal_size = 256 * kMiB;
  database.max_background_jobs = static_cast<int>(std::max(2U, std::thread::hardware_concurrency()));
  database.keep_log_file_num = 3;
  database.info_log_level = rocksdb::WARN_LEVEL;
  database.stats_dump_period_sec = 0;
  // A writer that waits for another's sync would otherwise spin, on a core that requests need.
  database.enable_write_thread_adaptive_yield = false;

  const auto plain = family_options(memory, cache);
  // Most writes look up a key that does not exist yet, which this filter answers without searching the memtable.
  auto looked_up = plain;
  looked_up.memtable_whole_key_filtering = true;
  looked_up.memtable_prefix_bloom_size_ratio = 0.02;

  static const DropEverything drop_everything;
  auto history = plain;
  history.compaction_filter = &drop_everything;
  history.periodic_compaction_seconds = 24 * 3600;

  // Chunks go to blob files, which compactions need not rewrite, and pass through small memtables and no cache.
  auto attachments = plain;
  attachments.write_buffer_size = std::min<std::uint64_t>(plain.write_buffer_size, 8 * kMiB);
  attachments.enable_blob_files = true;
  attachments.min_blob_size = 16 * 1024;
  attachments.blob_compression_type = rocksdb::kLZ4Compression;
  attachments.enable_blob_garbage_collection = true;

  families = {{rocksdb::kDefaultColumnFamilyName, plain},
              {"documents", looked_up},
              {"changes", plain},
              {"indexes", looked_up},
              {"history", history},
              {"attachments", attachments}};
}

}  // namespace sectional
