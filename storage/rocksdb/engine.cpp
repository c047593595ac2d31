#include "storage/engine/engine.hpp"

#include <rocksdb/version.h>
#include <rocksdb/write_batch.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <utility>

#include "base/error.hpp"
#include "config/durable_file.hpp"
#include "storage/engine/derived_cache.hpp"
#include "storage/rocksdb/cache_limit.hpp"
#include "storage/rocksdb/idle_compactor.hpp"
#include "storage/rocksdb/log_gaps.hpp"
#include "storage/rocksdb/ordered_logs.hpp"
#include "storage/rocksdb/scrub.hpp"
#include "storage/rocksdb/synced_mark.hpp"
#include "storage/rocksdb/table_files.hpp"
#include "storage/rocksdb/tuning.hpp"
#include "storage/rocksdb/write_gate.hpp"
#include "storage/rocksdb/write_pacer.hpp"

// This folder relies on how RocksDB 7.8 behaves inside, where its manual promises nothing or where it has a fault.
// docs/architecture.md lists each such place, with the test that shows whether another version behaves the same.
static_assert(ROCKSDB_MAJOR == 7 && ROCKSDB_MINOR == 8,
              "Sectional has been checked only against RocksDB 7.8, which is Debian 12's. Before you allow another "
              "version here, go through the table under RocksDB in docs/architecture.md.");

namespace sectional {

void check_status(const rocksdb::Status& status) {
  if (status.ok()) return;
  if (status.IsIncomplete() || status.IsBusy()) throw WouldBlock{};
  if (status.IsNoSpace()) throw Error::disk_full();
  if (status.IsCorruption()) throw Error::corrupt(status.ToString());
  throw Error::storage_failed(status.ToString());
}

struct Engine::State {
  State(const std::filesystem::path& folder, const StoreAccess& access)
      : files(std::make_shared<OrderedLogs>(access.file_system ? access.file_system : rocksdb::FileSystem::Default())),
        env(rocksdb::NewCompositeEnv(std::make_shared<TableFiles>(files))),
        flushes(env.get()),
        gate(std::make_shared<WriteGate>(folder, files, flushes)),
        synced(folder, access.read_only) {}
  ~State() { close(); }

  /// Returns RocksDB's status. Throws `data_corruption` if the store opens but has lost acknowledged writes.
  rocksdb::Status open(const std::filesystem::path& folder, const Tuning& tuning, bool read_only) {
    close();
    rocksdb::DB* opened = nullptr;
    auto status = read_only ? rocksdb::DB::OpenForReadOnly(tuning.database, folder, tuning.families, &handles, &opened)
                            : rocksdb::DB::Open(tuning.database, folder, tuning.families, &handles, &opened);
    db.reset(opened);
    if (status.ok()) synced.require_reached(db->GetLatestSequenceNumber());
    return status;
  }

  void close() {
    if (!db) return;
    flushes.watch(nullptr);
    if (cache_limit) cache_limit->stop();
    idle_compactor.reset();
    snapshots.reset();
    for (auto* handle : std::exchange(handles, {})) db->DestroyColumnFamilyHandle(handle);
    if (const auto status = db->Close(); !status.ok()) spdlog::error("closing the store: {}", status.ToString());
    db.reset();
  }

  const std::shared_ptr<OrderedLogs> files;
  const std::unique_ptr<rocksdb::Env> env;
  FlushJobs flushes;
  const std::shared_ptr<WriteGate> gate;
  const SyncedMark synced;
  LogGaps gaps;
  std::unique_ptr<rocksdb::DB> db;
  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  std::shared_ptr<CacheLimit> cache_limit;
  std::optional<Snapshots> snapshots;
  std::optional<DerivedCache> derived_cache;
  std::optional<IdleCompactor> idle_compactor;
  WritePacer pacer;
};

Engine::Engine(const std::filesystem::path& folder, std::uint64_t memory, const StoreAccess& access) {
  if (!access.read_only) create_durable_folder(folder);
  state_ = std::make_unique<State>(folder, access);
  Tuning tuning(memory);
  auto& options = tuning.database;
  options.env = &state_->flushes;
  options.wal_filter = &state_->gaps;
  state_->cache_limit = std::make_shared<CacheLimit>(tuning.cache);
  options.listeners = {state_->gate, state_->cache_limit};
  // RocksDB flushes the replayed log when it opens, and a nearly full disk may have no room for those files.
  if (!access.read_only && state_->gate->make_room_to_open()) options.avoid_flush_during_recovery = true;
  // A store that has ever synced a write must exist. RocksDB would otherwise replace a lost one with an empty one.
  options.create_if_missing = !state_->synced.is_set();
  // A full disk can leave an unfinished record at the end of any log, not only the newest. This mode skips such a
  // record and goes on to the next log. It rules out recycling log files.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  auto status = state_->open(folder, tuning, access.read_only);
  if (status.IsCorruption()) {
    // A power cut can also leave garbage in a log. Point-in-time recovery discards everything after it for good, so
    // first open read-only, which throws if any of that had been synced.
    options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;
    const auto cause = status.ToString();
    status = state_->open(folder, tuning, true);
    if (status.ok() && !access.read_only) {
      spdlog::warn("the torn end of the store's log is dropped: {}", cause);
      status = state_->open(folder, tuning, false);
    }
  }
  check_status(status);
  auto& snapshots = state_->snapshots.emplace(db());
  state_->derived_cache.emplace(tuning.cache);
  if (access.read_only) return;
  state_->gate->restore_ballast();
  state_->gate->set_families(state_->handles);
  state_->flushes.watch(&db());
  state_->cache_limit->watch(db(), state_->handles);
  const std::vector often_read{handle(Family::documents), handle(Family::indexes), handle(Family::changes)};
  state_->idle_compactor.emplace(db(), often_read, snapshots, *state_->gate);
}

Engine::~Engine() = default;

void Engine::write(rocksdb::WriteBatch& writes, Durability durability, ReserveShare share) {
  if (state_->gate->is_open()) state_->pacer.wait_for_turn(db(), state_->handles, writes.GetDataSize());
  const auto least_sequence = db().GetLatestSequenceNumber() + 1;

  rocksdb::WriteOptions options;
  options.sync = durability == Durability::synced;
  // `memtable_insert_hint_per_batch` must stay off: RocksDB 7.8 uses one hint for keys and for range deletions, which
  // are in different skip lists. That corrupts the memtable and aborts the process.
  state_->gate->write(db(), options, writes, share);
  if (options.sync) state_->synced.set(least_sequence);
}

bool Engine::accepts_documents() const {
  return state_->gate->accepts_documents(db());
}

std::uint64_t Engine::spare_bytes() const {
  return state_->gate->spare_bytes();
}

bool Engine::is_writable() const {
  return state_->gate->accepts_indexes();
}

bool Engine::has_failed() const {
  return state_->gate->is_stopped();
}

const DerivedCache& Engine::derived_cache() const {
  return *state_->derived_cache;
}

rocksdb::DB& Engine::db() const {
  return *state_->db;
}

rocksdb::ColumnFamilyHandle* Engine::handle(Family family) const {
  return state_->handles[static_cast<std::size_t>(family)];
}

Snapshots& Engine::snapshots() const {
  return *state_->snapshots;
}

std::uint64_t Engine::bytes_on_disk(Family family, std::string_view prefix) const {
  const auto end = key_after_prefix(prefix).value();
  const rocksdb::Range range(prefix, end);
  std::uint64_t bytes = 0;
  check_status(db().GetApproximateSizes(handle(family), &range, 1, &bytes));
  return bytes;
}

void Engine::report_erased_run(Family family, std::string key) const {
  if (state_->idle_compactor) state_->idle_compactor->report_erased_run(handle(family), std::move(key));
}

bool Engine::scrub(const std::vector<KeyRange>& ranges, std::atomic<bool>& cancelled) const {
  state_->gate->require_room(db(), ReserveShare::half);
  return scrub_files(*this, state_->handles, ranges, cancelled);
}

void Engine::compact(Family family, std::string_view prefix, std::atomic<bool>& cancelled) const {
  const auto limit = key_after_prefix(prefix).value();
  const rocksdb::Slice begin(prefix);
  const rocksdb::Slice end(limit);
  snapshots().clear();
  state_->gate->require_room(db(), ReserveShare::all);
  // RocksDB keeps a log file while any family has unflushed writes from it, so the catalog is flushed too.
  for (const auto flushed : {family, Family::catalog}) check_status(db().Flush({}, handle(flushed)));
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  options.blob_garbage_collection_policy = rocksdb::BlobGarbageCollectionPolicy::kForce;
  options.blob_garbage_collection_age_cutoff = 1;
  options.canceled = &cancelled;
  const auto status = db().CompactRange(options, handle(family), &begin, &end);
  if (!cancelled) check_status(status);
}

}  // namespace sectional
