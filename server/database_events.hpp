#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/change_signal.hpp"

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

  DatabaseEvents();

  const std::string& uuid() const { return uuid_; }
  ChangeSignal& signal() const { return *signal_; }

  void record(const std::string& database, Kind kind);
  Sequence newest() const;
  std::vector<Event> after(Sequence sequence, std::size_t limit) const;

 private:
  void forget(const std::string& database, Kind kind);

  const std::string uuid_;
  const std::shared_ptr<ChangeSignal> signal_ = std::make_shared<ChangeSignal>();
  mutable std::mutex mutex_;
  Sequence newest_ = 0;
  std::map<Sequence, Event> events_;
  std::map<std::pair<std::string, Kind>, Sequence> latest_;
  /// Bounds the events of databases that no longer exist.
  std::map<Sequence, std::string> deletions_;
};

}  // namespace sectional
