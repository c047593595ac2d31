#include "server/catalog/database_events.hpp"

#include "base/crypto/crypto.hpp"
#include "model/ids.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostDeletions = 10'000;

}  // namespace

struct DatabaseEvents::Mark {
  explicit Mark(std::string name) : database(std::move(name)) {}

  const std::string database;
  std::atomic<Clock::time_point> changed{};
  /// While this is set, `below` and `self` belong to the stack.
  std::atomic<bool> is_stacked = false;
  Mark* below = nullptr;
  std::shared_ptr<Mark> self;
};

DatabaseEvents::DatabaseEvents(const TimeSource& time) : time_(time), uuid_(random_uuid()) {}

DatabaseEvents::~DatabaseEvents() {
  for (auto* mark = marks_.load(); mark != nullptr;) mark = std::exchange(mark->self, nullptr)->below;
}

ChangeSignal::Subscription DatabaseEvents::follow(const std::string& database, ChangeSignal& changes) {
  return changes.subscribe(Scope(), [this, mark = std::make_shared<Mark>(database)] {
    mark->changed = time_.now();
    // A signal runs one callback at a time, so a mark with `is_stacked` set is on the stack, or with a reader.
    if (!mark->is_stacked.exchange(true)) {
      mark->self = mark;
      mark->below = marks_;
      while (!marks_.compare_exchange_weak(mark->below, mark.get())) {
      }
    }
    announce(mark->database);
  });
}

void DatabaseEvents::take_marks() const {
  std::multimap<Clock::time_point, std::shared_ptr<Mark>> by_time;
  for (auto* next = marks_.exchange(nullptr); next != nullptr;) {
    auto mark = std::exchange(next->self, nullptr);
    next = mark->below;
    mark->is_stacked = false;
    by_time.emplace(mark->changed, mark);
  }
  for (const auto& [time, mark] : by_time) add(mark->database, Kind::updated);
}

void DatabaseEvents::announce(const std::string& database) const {
  if (signal_->has_subscribers()) signal_->notify({});
  if (is_replicator_database(database)) replicator_signal_->notify({});
}

void DatabaseEvents::forget(const std::string& database, Kind kind) const {
  const auto found = latest_.find({database, kind});
  if (found == latest_.end()) return;
  events_.erase(found->second);
  deletions_.erase(found->second);
  latest_.erase(found);
}

void DatabaseEvents::add(const std::string& database, Kind kind) const {
  forget(database, kind);
  latest_[{database, kind}] = ++newest_;
  events_.emplace(newest_, Event{newest_, database, kind});
  if (kind == Kind::deleted) deletions_[newest_] = database;
  if (deletions_.size() <= kMostDeletions) return;
  const auto [when, oldest] = *deletions_.begin();
  for (const auto past : {Kind::created, Kind::updated, Kind::deleted}) {
    const auto found = latest_.find({oldest, past});
    if (found != latest_.end() && found->second <= when) forget(oldest, past);
  }
}

void DatabaseEvents::record(const std::string& database, Kind kind) {
  {
    const std::lock_guard lock(mutex_);
    take_marks();
    add(database, kind);
  }
  announce(database);
}

Sequence DatabaseEvents::newest() const {
  const std::lock_guard lock(mutex_);
  take_marks();
  return newest_;
}

std::vector<DatabaseEvents::Event> DatabaseEvents::after(Sequence sequence, std::size_t limit) const {
  const std::lock_guard lock(mutex_);
  take_marks();
  std::vector<Event> found;
  for (auto at = events_.upper_bound(sequence); at != events_.end() && found.size() < limit; ++at) {
    found.push_back(at->second);
  }
  return found;
}

}  // namespace sectional
