#include "storage/rocksdb/tuning.hpp"

#include <rocksdb/cache.h>
#include <rocksdb/compaction_filter.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/sst_partitioner.h>
#include <rocksdb/table.h>
#include <rocksdb/write_buffer_manager.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>

#include "config/machine.hpp"
#include "storage/rocksdb/scrub.hpp"

namespace sectional {
namespace {

constexpr std::uint64_t kMiB = 1 << 20;
constexpr std::size_t kShardPrefixBytes = 8;
/// A smaller file goes on past the end of its shard, or past an end of a shard's list of changes.
constexpr std::uint64_t kLeastBytesOfOwnFile = 16 * kMiB;
constexpr std::uint64_t kLeastBytesOfListFile = 4 * kMiB;

/// The filter of the history family: the bodies of old revisions last only until a compaction meets them.
class DropEverything : public rocksdb::CompactionFilter {
 public:
  bool Filter(int /*level*/, const rocksdb::Slice& /*key*/, const rocksdb::Slice& /*value*/, std::string* /*new_value*/,
              bool* /*changed*/) const override {
    return true;
  }
  const char* Name() const override { return "DropEverything"; }
};

/// Passes RocksDB's warnings to the server's log, at debug level, since the server reports failures itself. It replaces
/// RocksDB 7.8's own `LOG` file, which aborts the process at the next line after a write that met a full disk.
class InfoLog final : public rocksdb::Logger {
 public:
  InfoLog() : Logger(rocksdb::WARN_LEVEL) {}
  using Logger::Logv;
  void Logv(const char* format, va_list arguments) override {
    std::array<char, 1024> line{};
    if (std::vsnprintf(line.data(), line.size(), format, arguments) > 0) spdlog::debug("RocksDB: {}", line.data());
  }
  /// The header is a dump of all options.
  void LogHeader(const char* /*format*/, va_list /*arguments*/) override {}
};

/// Each shard of the block cache must have room for the largest files' indexes and filters, of a few MiB each.
int cache_shard_bits(std::uint64_t memory) {
  return std::bit_width(std::clamp<std::uint64_t>(memory / (8 * kMiB), 1, 64)) - 1;
}

/// A run is a group of neighbouring keys that share an insert hint. This is the length of a run's shortest prefix: the
/// shard's id and the byte for the kind of key, with the index's id between them in `indexes`.
std::size_t run_prefix_bytes(Family family) {
  return family == Family::indexes ? 17 : 9;
}

bool is_counters(Family family, std::string_view key) {
  return family == Family::changes && key.size() >= run_prefix_bytes(family) && key[8] == 'n';
}

/// The prefix that names a key's run. A partition's documents are a run, as are its changes and each counter record.
std::string_view hint_prefix_of(Family family, std::string_view key) {
  const auto start = run_prefix_bytes(family);
  if (is_counters(family, key)) return key;
  const bool is_by_partition = family == Family::documents ? key[8] == 'd' : family == Family::changes && key[8] == 'p';
  const auto colon = is_by_partition ? key.find(':', start) : std::string_view::npos;
  return key.substr(0, colon == std::string_view::npos ? start : colon + 1);
}

/// Picks a key's insert hint. A key mostly lands near the last one of its run, so the memtable searches from there.
class InsertHintPrefix : public rocksdb::SliceTransform {
 public:
  explicit InsertHintPrefix(Family family) : family_(family) {}
  const char* Name() const override { return "Runs"; }
  bool InDomain(const rocksdb::Slice& key) const override { return takes_insert_hint(family_, key.ToStringView()); }
  rocksdb::Slice Transform(const rocksdb::Slice& key) const override {
    return hint_prefix_of(family_, key.ToStringView());
  }

 private:
  Family family_;
};

/// Ends a large file where its shard ends. Compacting a shard then rewrites little of the next, which matters on a full
/// disk. Small shards share files, or there would be too many.
bool cuts_between_shards(const rocksdb::PartitionerRequest& next) {
  return next.current_output_file_size >= kLeastBytesOfOwnFile &&
         next.prev_user_key->difference_offset(*next.current_user_key) < kShardPrefixBytes;
}

/// Also gives a shard's list of changes files of its own. It grows only at its end, so new entries then overlap no
/// older file, and their compaction rewrites none.
bool cuts_around_change_lists(const rocksdb::PartitionerRequest& next) {
  const auto is_in_list = [](const rocksdb::Slice* key) { return key->size() > 8 && (*key)[8] == 's'; };
  return cuts_between_shards(next) || (next.current_output_file_size >= kLeastBytesOfListFile &&
                                       is_in_list(next.prev_user_key) != is_in_list(next.current_user_key));
}

/// Ends the files of a compaction where a rule says so.
class FileCuts final : public rocksdb::SstPartitionerFactory {
 public:
  using Rule = bool (*)(const rocksdb::PartitionerRequest&);

  explicit FileCuts(Rule rule) : rule_(rule) {}
  const char* Name() const override { return "FileCuts"; }
  std::unique_ptr<rocksdb::SstPartitioner> CreatePartitioner(
      const rocksdb::SstPartitioner::Context& /*context*/) const override {
    return std::make_unique<Cutter>(rule_);
  }

 private:
  struct Cutter final : rocksdb::SstPartitioner {
    explicit Cutter(Rule rule) : cuts(rule) {}
    const char* Name() const override { return "FileCuts"; }
    rocksdb::PartitionerResult ShouldPartition(const rocksdb::PartitionerRequest& next) override {
      return cuts(next) ? rocksdb::kRequired : rocksdb::kNotRequired;
    }
    bool CanDoTrivialMove(const rocksdb::Slice& /*smallest*/, const rocksdb::Slice& /*largest*/) override {
      return true;
    }
    Rule cuts;
  };

  Rule rule_;
};

rocksdb::ColumnFamilyOptions with_runs(rocksdb::ColumnFamilyOptions options, Family family) {
  options.memtable_insert_with_hint_prefix_extractor = std::make_shared<InsertHintPrefix>(family);
  return options;
}

rocksdb::ColumnFamilyOptions family_options(std::uint64_t memory, const std::shared_ptr<rocksdb::Cache>& cache) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = cache;
  table.block_size = 8 * 1024;
  table.block_restart_interval = 8;
  table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  // Indexes and filters count against the cache, so that memory does not grow with the data.
  table.cache_index_and_filter_blocks = true;
  table.pin_l0_filter_and_index_blocks_in_cache = true;

  rocksdb::ColumnFamilyOptions options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.write_buffer_size = std::clamp(memory / 16, kMiB, 32 * kMiB);
  options.max_write_buffer_number = 4;
  // RocksDB's write stalls are abrupt, so its thresholds lie beyond those of `WritePacer`.
  options.level0_slowdown_writes_trigger = 40;
  options.level0_stop_writes_trigger = 56;
  options.sst_partitioner_factory = std::make_shared<FileCuts>(cuts_between_shards);
  options.level_compaction_dynamic_level_bytes = true;
  options.compression = rocksdb::kLZ4Compression;
  options.bottommost_compression = rocksdb::kZSTD;
  options.bottommost_compression_opts.enabled = true;
  options.bottommost_compression_opts.level = 1;
  return options;
}

}  // namespace

bool takes_insert_hint(Family family, std::string_view key) {
  const bool has_runs = family == Family::documents || family == Family::changes || family == Family::indexes;
  return (has_runs && key.size() > run_prefix_bytes(family)) || is_counters(family, key);
}

Tuning::Tuning(std::uint64_t memory) : cache(rocksdb::NewLRUCache(memory, cache_shard_bits(memory))) {
  database.create_if_missing = true;
  database.create_missing_column_families = true;
  database.write_buffer_manager = std::make_shared<rocksdb::WriteBufferManager>(std::max(memory / 3, 8 * kMiB), cache);
  // This bounds the time of a recovery, and what a full disk must still have room to flush.
  database.max_total_wal_size = 256 * kMiB;
  database.max_manifest_file_size = kLargestManifest;
  database.max_background_jobs = static_cast<int>(std::max(2U, usable_cores()));
  database.info_log = std::make_shared<InfoLog>();
  database.stats_dump_period_sec = 0;
  // A writer that waits for another's sync would otherwise spin, on a core that requests need.
  database.enable_write_thread_adaptive_yield = false;
  // One group of commits enters the memtable while the next is synced.
  database.enable_pipelined_write = true;
  // Concurrent inserts into the memtable get no hints, so they pay off only with many cores.
  database.allow_concurrent_memtable_write = usable_cores() > 8;

  const auto plain = family_options(memory, cache);
  // Most writes look up a key that does not exist yet, which this filter answers without searching the memtable.
  auto looked_up = plain;
  looked_up.memtable_whole_key_filtering = true;
  looked_up.memtable_prefix_bloom_size_ratio = 0.02;

  // Documents are most of the bytes, and larger flushes mean fewer rewrites of the level below.
  auto documents = looked_up;
  documents.write_buffer_size = std::clamp(memory / 16, kMiB, 128 * kMiB);

  // A cluster's log passes through this family, attachments included, so its memtables stay small.
  auto changes = looked_up;
  changes.sst_partitioner_factory = std::make_shared<FileCuts>(cuts_around_change_lists);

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
              {"documents", with_runs(documents, Family::documents)},
              {"changes", with_runs(changes, Family::changes)},
              {"indexes", with_runs(looked_up, Family::indexes)},
              {"history", history},
              {"attachments", attachments}};
}

}  // namespace sectional
