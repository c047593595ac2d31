#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/time_source.hpp"
#include "server/shard/change_signal.hpp"

namespace sectional {

/// The latest event of each kind for each database, in order, for `_db_updates`. It lives in memory: after a restart
/// it has another uuid, and starts with every database. Any thread may call it.
class DatabaseEvents {
 public:
  enum class Kind { created, updated, deleted };

  struct Event {
    Sequence sequence;
    std::string database;
    Kind kind;
  };

  explicit DatabaseEvents(const TimeSource& time);
  ~DatabaseEvents();
  DatabaseEvents(const DatabaseEvents&) = delete;
  DatabaseEvents& operator=(const DatabaseEvents&) = delete;

  const std::string& uuid() const { return uuid_; }
  /// Fires on every event. While it has subscribers, the commits of all databases share its lock.
  ChangeSignal& signal() const { return *signal_; }
  /// Fires only on the events of replicator databases.
  ChangeSignal& replicator_signal() const { return *replicator_signal_; }

  void record(const std::string& database, Kind kind);
  /// Turns each change of a database into an `updated` event. A commit only pushes a mark, and the next reader of the
  /// events makes the event.
  [[nodiscard]] ChangeSignal::Subscription follow(const std::string& database, ChangeSignal& changes);

  Sequence newest() const;
  std::vector<Event> after(Sequence sequence, std::size_t limit) const;

 private:
  struct Mark;

  void announce(const std::string& database) const;
  // These three need `mutex_` held.
  void take_marks() const;
  void add(const std::string& database, Kind kind) const;
  void forget(const std::string& database, Kind kind) const;

  const TimeSource& time_;
  const std::string uuid_;
  const std::shared_ptr<ChangeSignal> signal_ = std::make_shared<ChangeSignal>();
  const std::shared_ptr<ChangeSignal> replicator_signal_ = std::make_shared<ChangeSignal>();
  /// A stack of the databases that have changed since the last reader.
  mutable std::atomic<Mark*> marks_ = nullptr;
  mutable std::mutex mutex_;
  mutable Sequence newest_ = 0;
  mutable std::map<Sequence, Event> events_;
  mutable std::map<std::pair<std::string, Kind>, Sequence> latest_;
  /// The `deleted` events, tracked so that only a bounded number of deleted databases is remembered.
  mutable std::map<Sequence, std::string> deletions_;
};

}  // namespace sectional
