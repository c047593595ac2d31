#include "storage/rocksdb/idle_compactor.hpp"

#include <rocksdb/convenience.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <condition_variable>
#include <utility>

namespace sectional {
namespace {

constexpr std::chrono::milliseconds kTick{200};
/// A smaller memtable is quick to search, and would make a small file.
constexpr std::uint64_t kLeastBytesToFlush = 4 << 20;
/// Level 0 is merged only into a level that is at most this many times its size, which bounds the extra writing.
constexpr std::uint64_t kMostRewriteFactor = 8;
/// Compacting runs of erased keys is followed by a rest of this many times as long.
constexpr int kRestFactor = 8;

/// A failure is only logged: nothing depends on this work, and a failing disk is reported by the writes that meet it.
void log_failure(const rocksdb::Status& status) {
  if (!status.ok()) spdlog::debug("tidying the store: {}", status.ToString());
}

}  // namespace

IdleCompactor::IdleCompactor(rocksdb::DB& db, std::vector<rocksdb::ColumnFamilyHandle*> families, Snapshots& snapshots,
                             const WriteGate& gate)
    : db_(db),
      families_(std::move(families)),
      snapshots_(snapshots),
      gate_(gate),
      thread_([this](const std::stop_token& stop) { work(stop); }) {}

IdleCompactor::~IdleCompactor() {
  thread_.request_stop();
  rocksdb::CancelAllBackgroundWork(&db_);
}

void IdleCompactor::work(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleep;
  auto seen = db_.GetLatestSequenceNumber();
  for (auto tidied = seen; !sleep.wait_for(lock, stop, kTick, [&] { return stop.stop_requested(); });) {
    snapshots_.clear();
    if (Clock::now() >= rests_until_ && gate_.allows_background_compaction()) compact_erased_runs();
    const auto before = std::exchange(seen, db_.GetLatestSequenceNumber());
    if (seen != before || !gate_.allows_background_compaction() || seen == std::exchange(tidied, seen)) continue;
    for (auto* family : families_) {
      if (db_.GetLatestSequenceNumber() == seen) flush(family);
      if (db_.GetLatestSequenceNumber() == seen) merge_level_zero(family);
    }
  }
}

void IdleCompactor::report_erased_run(rocksdb::ColumnFamilyHandle* family, std::string key) {
  const std::lock_guard lock(mutex_);
  erased_runs_[family] = std::move(key);
}

void IdleCompactor::compact_erased_runs() {
  std::unique_lock lock(mutex_);
  const auto runs = erased_runs_;
  lock.unlock();
  const auto start = Clock::now();
  for (const auto& [family, key] : runs) {
    std::unique_ptr<rocksdb::Iterator> live(db_.NewIterator({}, family));
    live->SeekForPrev(key);
    const auto first = live->Valid() ? live->key().ToString() : "";
    live->Seek(key_after(key));
    const auto last = live->Valid() ? std::optional(live->key().ToString()) : std::nullopt;
    live.reset();
    rocksdb::CompactRangeOptions options;
    options.exclusive_manual_compaction = false;
    options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
    const rocksdb::Slice begin(first);
    const rocksdb::Slice end(last ? *last : first);
    log_failure(db_.CompactRange(options, family, &begin, last ? &end : nullptr));
    snapshots_.clear();
    // A report that came meanwhile is most likely of the same run. If not, the next scan repeats it.
    lock.lock();
    erased_runs_.erase(family);
    lock.unlock();
  }
  rests_until_ = Clock::now() + kRestFactor * (Clock::now() - start);
}

void IdleCompactor::flush(rocksdb::ColumnFamilyHandle* family) {
  std::uint64_t bytes = 0;
  db_.GetIntProperty(family, rocksdb::DB::Properties::kCurSizeAllMemTables, &bytes);
  if (bytes >= kLeastBytesToFlush) log_failure(db_.Flush({}, family));
}

void IdleCompactor::merge_level_zero(rocksdb::ColumnFamilyHandle* family) {
  rocksdb::ColumnFamilyMetaData tree;
  db_.GetColumnFamilyMetaData(family, &tree);
  const auto& top = tree.levels.front();
  const auto next =
      std::find_if(tree.levels.begin() + 1, tree.levels.end() - 1, [](const auto& level) { return level.size > 0; });
  if (top.files.size() + (next->size > 0 ? 1 : 0) < 2 || next->size > kMostRewriteFactor * top.size) return;
  std::vector<std::string> files;
  for (const auto& file : top.files) files.push_back(file.name);
  rocksdb::CompactionOptions options;
  options.compression = rocksdb::kDisableCompressionOption;
  options.output_file_size_limit = db_.GetOptions(family).target_file_size_base;
  // A failed write to the manifest may or may not survive a restart, so both the old files and the new must stay.
  // RocksDB 7.8 ensures that for its own compactions but not for `CompactFiles`. `DB::Resume` enables deletions again.
  log_failure(db_.DisableFileDeletions());
  const auto status = db_.CompactFiles(options, family, files, next->level);
  log_failure(status.IsIOError() ? status : db_.EnableFileDeletions(false));
}

}  // namespace sectional
