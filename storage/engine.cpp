#include "storage/engine.hpp"

#include <rocksdb/experimental.h>
#include <rocksdb/write_batch.h>
#include <spdlog/spdlog.h>

#include <atomic>

#include "model/error.hpp"
#include "storage/reader.hpp"
#include "storage/tuning.hpp"

namespace sectional {

void check_status(const rocksdb::Status& status) {
  if (status.ok()) return;
  if (status.IsIncomplete()) throw WouldBlock{};
  if (status.IsCorruption()) throw Error::corrupt(status.ToString());
  throw Error::internal("storage_error", status.ToString());
}

struct Engine::State {
  std::unique_ptr<rocksdb::DB> db;
  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  std::atomic<bool> writes_stopped = false;
};

Engine::Engine(const std::filesystem::path& folder, std::uint64_t memory) : state_(std::make_unique<State>()) {
  const Tuning tuning(memory);
  rocksdb::DB* db = nullptr;
  check_status(rocksdb::DB::Open(tuning.database, folder, tuning.families, &state_->handles, &db));
  state_->db.reset(db);
}

Engine::~Engine() {
  for (auto* handle : state_->handles) db().DestroyColumnFamilyHandle(handle);
  if (const auto status = db().Close(); !status.ok()) spdlog::error("closing the store: {}", status.ToString());
}

rocksdb::DB& Engine::db() const {
  return *state_->db;
}

rocksdb::ColumnFamilyHandle* Engine::handle(Family family) const {
  return state_->handles[static_cast<std::size_t>(family)];
}

std::uint64_t Engine::bytes_on_disk(Family family, std::string_view prefix) const {
  const auto end = key_after_prefix(prefix).value();
  const rocksdb::Range range(prefix, end);
  std::uint64_t bytes = 0;
  check_status(db().GetApproximateSizes(handle(family), &range, 1, &bytes));
  return bytes;
}

void Engine::compact(Family family, std::string_view prefix, std::atomic<bool>& cancelled) const {
  const auto limit = key_after_prefix(prefix).value();
  const rocksdb::Slice begin(prefix);
  const rocksdb::Slice end(limit);
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  options.blob_garbage_collection_policy = rocksdb::BlobGarbageCollectionPolicy::kForce;
  options.blob_garbage_collection_age_cutoff = 1;
  options.canceled = &cancelled;
  const auto status = db().CompactRange(options, handle(family), &begin, &end);
  if (!cancelled) check_status(status);
}

struct Batch::Pending {
  rocksdb::WriteBatch writes;
  std::vector<std::pair<Family, KeyRange>> erased_ranges;
};

Batch::Batch(Engine& engine) : engine_(engine), pending_(std::make_unique<Pending>()) {}

Batch::~Batch() = default;

void Batch::put(Family family, std::string_view key, std::string_view value) {
  check_status(pending_->writes.Put(engine_.handle(family), key, value));
}

void Batch::erase(Family family, std::string_view key) {
  check_status(pending_->writes.Delete(engine_.handle(family), key));
}

void Batch::erase_prefix(Family family, std::string_view prefix) {
  // Every range deletion slows all reads until it is compacted away, so a few keys go one by one.
  constexpr int kMostSingleDeletions = 500;
  auto budget = Budget::unlimited();
  Reader reader(engine_, budget);
  Cursor cursor(reader, family, std::string(prefix));
  cursor.seek(KeyRange::all());
  for (int count = 0; count < kMostSingleDeletions; ++count) {
    if (!cursor.next()) return;
    erase(family, std::string(prefix).append(cursor.key()));
  }
  erase_range(family, KeyRange::with_prefix(prefix));
}

void Batch::erase_range(Family family, KeyRange range) {
  check_status(pending_->writes.DeleteRange(engine_.handle(family), range.begin, range.end.value()));
  pending_->erased_ranges.emplace_back(family, std::move(range));
}

void Batch::commit(Durability durability) {
  if (pending_->writes.Count() == 0) return;
  auto& stopped = engine_.state_->writes_stopped;
  if (stopped) throw Error::internal("storage_error", "Writes are stopped after a disk failure. See the server's log.");

  rocksdb::WriteOptions options;
  options.sync = durability == Durability::synced;
  // `memtable_insert_hint_per_batch` must stay off: RocksDB 7.8 uses one hint for keys and for range deletions,
  // which are different lists.
  const auto status = engine_.db().Write(options, &pending_->writes);
  if (!status.ok() && !stopped.exchange(true)) {
    spdlog::critical("writes are stopped until the server restarts: {}", status.ToString());
  }
  check_status(status);

  for (const auto& [family, range] : pending_->erased_ranges) {
    const rocksdb::Slice begin(range.begin);
    const rocksdb::Slice end(*range.end);
    check_status(rocksdb::experimental::SuggestCompactRange(&engine_.db(), engine_.handle(family), &begin, &end));
  }
}

}  // namespace sectional
