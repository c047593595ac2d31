#pragma once

#include <rocksdb/db.h>

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "storage/engine/engine.hpp"

namespace sectional {

/// An iterator with its bounds. RocksDB reads the bounds through these slices, so they can be changed for each seek.
struct BoundedIterator {
  rocksdb::Slice lower;
  rocksdb::Slice upper;
  std::unique_ptr<rocksdb::Iterator> iterator;
};

/// A RocksDB snapshot, with a pool of the iterators that reads have finished with: opening one costs as much as a seek.
/// Any thread may call it.
class Snapshot {
 public:
  explicit Snapshot(rocksdb::DB& db) : db_(db), handle_(db.GetSnapshot()) {}
  ~Snapshot() { db_.ReleaseSnapshot(handle_); }
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;

  const rocksdb::Snapshot* handle() const { return handle_; }
  /// Takes an iterator from the pool, or returns null. Brief reads have their own pool, since their options differ.
  std::unique_ptr<BoundedIterator> take_iterator(Family family, bool brief);
  void keep_iterator(Family family, bool brief, std::unique_ptr<BoundedIterator> iterator);
  /// Frees the memtables and the files that the kept iterators hold.
  void close_iterators();

 private:
  using Spares = std::vector<std::unique_ptr<BoundedIterator>>;
  Spares& spares(Family family, bool brief) { return spares_[static_cast<std::size_t>(family)][brief ? 1 : 0]; }

  rocksdb::DB& db_;
  const rocksdb::Snapshot* const handle_;
  std::mutex mutex_;
  std::array<std::array<Spares, 2>, static_cast<std::size_t>(Family::attachments) + 1> spares_;
};

/// Caches a snapshot for each thread. Taking a snapshot locks RocksDB's global mutex, so a thread reuses its last one
/// until something is written. Any thread may call it.
class Snapshots {
 public:
  explicit Snapshots(rocksdb::DB& db) : db_(db) {}

  std::shared_ptr<Snapshot> current();
  /// Releases the cached snapshots, which keep old files and data alive. Reads that still use one are not affected.
  void clear();

 private:
  struct alignas(64) Slot {
    std::mutex mutex;
    std::shared_ptr<Snapshot> snapshot;
  };

  rocksdb::DB& db_;
  std::array<Slot, 64> slots_;
};

}  // namespace sectional
