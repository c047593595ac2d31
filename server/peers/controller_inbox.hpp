#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>
#include <utility>

#include "base/budget.hpp"
#include "cluster/directory/records.hpp"

namespace sectional::cluster {

/// Work that the rest of a node hands to its `Controller`. Any thread may call it.
class ControllerInbox {
 public:
  /// The configurations that primaries want for their shards: by database name, and then by its uuid and the shard.
  using Proposals = std::map<std::string, std::map<std::pair<std::string, ShardNumber>, ShardConfig>>;

  struct Work {
    /// The names of the databases to look at.
    std::set<std::string> databases;
    Proposals proposals;
  };

  /// Proposes a shard's next configuration. It replaces any proposal for it that the controller has yet to take.
  void propose(const std::string& database, const std::string& uuid, ShardNumber shard, ShardConfig config) {
    const std::lock_guard lock(mutex_);
    work_.proposals[database][{uuid, shard}] = std::move(config);
    work_.databases.insert(database);
    arrived_.notify_one();
  }

  /// Makes the controller look at a database soon.
  void wake(const std::string& database) {
    const std::lock_guard lock(mutex_);
    work_.databases.insert(database);
    arrived_.notify_one();
  }

  /// Waits for work, the deadline or a stop, and empties the inbox.
  Work take(const std::stop_token& stop, Deadline deadline) {
    std::unique_lock lock(mutex_);
    arrived_.wait_until(lock, stop, deadline, [this] { return !work_.databases.empty(); });
    return std::exchange(work_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  Work work_;
};

}  // namespace sectional::cluster
