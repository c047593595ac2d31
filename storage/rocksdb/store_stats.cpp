#include "storage/engine/store_stats.hpp"

#include <rocksdb/db.h>

#include "base/text.hpp"
#include "storage/engine/engine.hpp"

namespace sectional {
namespace {

using Properties = rocksdb::DB::Properties;

std::uint64_t number_in(const std::string& text) {
  return parse_integer<std::uint64_t>(text).value_or(0);
}

std::uint64_t property(const Engine& engine, const std::string& name, Family family = Family::catalog) {
  std::string text;
  engine.db().GetProperty(engine.handle(family), name, &text);
  return number_in(text);
}

FamilyStats read_family(const Engine& engine, Family family) {
  const auto read = [&](const std::string& name) { return property(engine, name, family); };
  return {.name = family == Family::catalog ? "catalog" : engine.handle(family)->GetName(),
          .file_bytes = read(Properties::kTotalSstFilesSize) + read(Properties::kTotalBlobFileSize),
          .memtable_bytes = read(Properties::kCurSizeAllMemTables),
          .level0_files = read(Properties::kNumFilesAtLevelPrefix + "0"),
          .pending_compaction_bytes = read(Properties::kEstimatePendingCompactionBytes)};
}

}  // namespace

StoreStats read_store_stats(const Engine& engine) {
  std::map<std::string, std::string> totals;
  engine.db().GetMapProperty(Properties::kDBStats, &totals);
  StoreStats readings{
      .cache_bytes = property(engine, Properties::kBlockCacheUsage),
      .cache_capacity = property(engine, Properties::kBlockCacheCapacity),
      .running_compactions = property(engine, Properties::kNumRunningCompactions),
      .running_flushes = property(engine, Properties::kNumRunningFlushes),
      .snapshots = property(engine, Properties::kNumSnapshots),
      .writable = engine.is_writable(),
      .commits = number_in(totals["db.user_writes_by_self"]) + number_in(totals["db.user_writes_by_other"]),
      .log_bytes = number_in(totals["db.wal_bytes_written"]),
      .log_syncs = number_in(totals["db.wal_syncs"]),
      .stalled_microseconds = number_in(totals["db.user_write_stall_micros"]),
      .background_errors = property(engine, Properties::kBackgroundErrors)};
  std::error_code error;
  const auto space = std::filesystem::space(engine.db().GetName(), error);
  if (!error) {
    readings.free_disk_bytes = space.available;
    readings.disk_bytes = space.capacity;
  }
  for (int family = 0; family <= static_cast<int>(Family::attachments); ++family) {
    readings.families.push_back(read_family(engine, static_cast<Family>(family)));
  }
  return readings;
}

}  // namespace sectional
