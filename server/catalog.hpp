#pragma once

#include <map>
#include <memory>

#include "model/read_mostly_mutex.hpp"
#include "server/async/thread_pool.hpp"
#include "server/database.hpp"
#include "server/database_events.hpp"

namespace sectional {

/// Throws `bad_request`.
void check_shard_count(std::uint64_t count, const Settings& settings);

/// The node's databases. Any thread may call it; the methods that change it block.
class Catalog {
 public:
  /// Opens every database. The data of deleted ones is erased on `reclaimer`, which must outlive all their users.
  Catalog(CatalogStore& store, const Services& services, ThreadPool& reclaimer);

  /// Null if there is none.
  std::shared_ptr<Database> find(std::string_view name) const;
  /// Throws `not_found`.
  std::shared_ptr<Database> at(std::string_view name) const;
  /// In the order of their names.
  std::vector<std::shared_ptr<Database>> list(const KeyRange& names = {}) const;

  /// Throws for an illegal or taken name, and for too many shards.
  void create(const std::string& name, bool partitioned, std::uint64_t shards,
              std::optional<bool> global_by_default = {});
  /// Throws `not_found`.
  void drop(std::string_view name);
  /// These three throw `not_found` if the database has been deleted, even if another has its name now.
  void set_limit(Database& database, std::uint64_t HistoryLimits::* which, std::uint64_t limit);
  void set_security(Database& database, std::shared_ptr<const Security> security);
  /// Puts new shards in the place of those that own the same hashes now, and saves `job` in the same commit.
  /// Writes must be paused.
  void replace_shards(Database& database, const Layout& added, const SavedJob& job);

  /// Empty shards for `replace_shards`. If they never get there, `discard` or the next start erases them.
  Layout reserve_shards(const Database& database, const std::vector<HashRange>& ranges);
  /// Erases shards that no database has, once nothing uses them.
  void discard(const Layout& shards);

  const DatabaseEvents& events() const { return events_; }
  /// Closes every signal, which ends the feeds.
  void end_feeds();

 private:
  void add(std::shared_ptr<Database> database, DatabaseEvents::Kind event);

  CatalogStore& store_;
  const Services services_;
  ThreadPool& reclaimer_;
  DatabaseEvents events_;
  std::mutex change_mutex_;
  std::map<std::string, ChangeSignal::Subscription> subscriptions_;
  mutable ReadMostlyMutex mutex_;
  std::map<std::string, std::shared_ptr<Database>, std::less<>> databases_;
};

}  // namespace sectional
