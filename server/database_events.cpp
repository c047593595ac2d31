#include "server/database_events.hpp"

#include "model/crypto.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostDeletions = 10'000;

}  // namespace

DatabaseEvents::DatabaseEvents() : uuid_(random_uuid()) {}

void DatabaseEvents::forget(const std::string& database, Kind kind) {
  const auto found = latest_.find({database, kind});
  if (found == latest_.end()) return;
  events_.erase(found->second);
  deletions_.erase(found->second);
  latest_.erase(found);
}

void DatabaseEvents::record(const std::string& database, Kind kind) {
  {
    const std::lock_guard lock(mutex_);
    forget(database, kind);
    latest_[{database, kind}] = ++newest_;
    events_.emplace(newest_, Event{newest_, database, kind});
    if (kind == Kind::deleted) deletions_[newest_] = database;
    if (deletions_.size() > kMostDeletions) {
      const auto [when, oldest] = *deletions_.begin();
      for (const auto past : {Kind::created, Kind::updated, Kind::deleted}) {
        const auto found = latest_.find({oldest, past});
        if (found != latest_.end() && found->second <= when) forget(oldest, past);
      }
    }
  }
  if (signal_->has_subscribers()) signal_->notify({Scope()});
}

Sequence DatabaseEvents::newest() const {
  const std::lock_guard lock(mutex_);
  return newest_;
}

std::vector<DatabaseEvents::Event> DatabaseEvents::after(Sequence sequence, std::size_t limit) const {
  const std::lock_guard lock(mutex_);
  std::vector<Event> found;
  for (auto at = events_.upper_bound(sequence); at != events_.end() && found.size() < limit; ++at) {
    found.push_back(at->second);
  }
  return found;
}

}  // namespace sectional
