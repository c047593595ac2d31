#include "storage/rocksdb/snapshots.hpp"

#include <utility>

#include "base/thread_number.hpp"

namespace sectional {
namespace {

/// The size limit of each pool. A global query opens an iterator for each shard, and each pins a few cached blocks.
constexpr std::size_t kMostSpareIterators = 128;

}  // namespace

std::unique_ptr<BoundedIterator> Snapshot::take_iterator(Family family, bool brief) {
  const std::lock_guard lock(mutex_);
  auto& spare = spares(family, brief);
  if (spare.empty()) return nullptr;
  auto iterator = std::move(spare.back());
  spare.pop_back();
  return iterator;
}

void Snapshot::keep_iterator(Family family, bool brief, std::unique_ptr<BoundedIterator> iterator) {
  const std::lock_guard lock(mutex_);
  auto& spare = spares(family, brief);
  if (spare.size() < kMostSpareIterators) spare.push_back(std::move(iterator));
}

void Snapshot::close_iterators() {
  const std::lock_guard lock(mutex_);
  spares_ = {};
}

std::shared_ptr<Snapshot> Snapshots::current() {
  auto& [mutex, snapshot] = slots_[thread_number() % slots_.size()];
  const std::lock_guard lock(mutex);
  if (!snapshot || snapshot->handle()->GetSequenceNumber() != db_.GetLatestSequenceNumber()) {
    snapshot = std::make_shared<Snapshot>(db_);
  }
  return snapshot;
}

void Snapshots::clear() {
  for (auto& [mutex, snapshot] : slots_) {
    const std::lock_guard lock(mutex);
    snapshot.reset();
  }
}

}  // namespace sectional
