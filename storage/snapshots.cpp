#include "storage/snapshots.hpp"

#include <utility>

#include "model/thread_number.hpp"

namespace sectional {
namespace {

/// Of one family. A brief read opens at most one for each of a few shards.
constexpr std::size_t kMostSpareIterators = 32;

}  // namespace

std::unique_ptr<BoundedIterator> Snapshot::take_iterator(Family family) {
  const std::lock_guard lock(mutex_);
  auto& spare = spare_[static_cast<std::size_t>(family)];
  if (spare.empty()) return nullptr;
  auto iterator = std::move(spare.back());
  spare.pop_back();
  return iterator;
}

void Snapshot::keep_iterator(Family family, std::unique_ptr<BoundedIterator> iterator) {
  const std::lock_guard lock(mutex_);
  auto& spare = spare_[static_cast<std::size_t>(family)];
  if (spare.size() < kMostSpareIterators) spare.push_back(std::move(iterator));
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
