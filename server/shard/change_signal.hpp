#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "model/ids.hpp"

namespace sectional {

/// What a commit has changed. A list that is empty stands for anything.
struct ChangeSummary {
  std::vector<Scope> scopes;
  /// The `routing_hash` of each document's whole id.
  std::vector<std::uint32_t> id_hashes;
};

/// Wakes the subscribers to a database, to one of its partitions or to some documents. Any thread may call it.
class ChangeSignal : public std::enable_shared_from_this<ChangeSignal> {
 public:
  /// Once it is destroyed, its callback is not running and is never called again.
  using Subscription = std::shared_ptr<void>;

  /// `callback` runs after each commit that changes the scope, and on `close`. For a commit on this node,
  /// that is before it is acknowledged. It runs on a writer's thread, so it must be brief, and must not call this
  /// signal.
  [[nodiscard]] Subscription subscribe(const Scope& scope, std::function<void()> callback);

  /// The same for the commits that may change one of these documents.
  [[nodiscard]] Subscription subscribe_to_ids(const std::set<std::string, std::less<>>& ids,
                                              std::function<void()> callback);
  bool has_subscribers() const { return subscribers_ > 0; }
  void notify(const ChangeSummary& changes);

  /// Says that no more changes will come: the database is deleted, or the server is stopping.
  void close();
  bool closed() const { return closed_; }

 private:
  std::mutex mutex_;
  std::multimap<Scope, std::function<void()>> callbacks_;
  std::multimap<std::uint32_t, const std::function<void()>*> by_id_hash_;
  std::atomic<std::size_t> subscribers_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace sectional
