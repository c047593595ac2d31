#pragma once

#include <map>
#include <memory>

#include "base/read_mostly_mutex.hpp"
#include "cluster/directory/etcd.hpp"
#include "server/catalog/database.hpp"
#include "server/catalog/database_events.hpp"

namespace sectional {

namespace cluster {
class ReplicaData;
struct DatabaseEntry;
struct PolicyRecord;
struct SupersededRecord;
}  // namespace cluster

/// Throws `bad_request` unless the count is from 1 to the `max_q` setting.
void check_shard_count(std::uint64_t count, const Settings& settings);

struct NewDatabase {
  std::string name;
  bool partitioned = false;
  std::uint64_t shards = 1;
  /// Whether indexes are global by default, and the number of replicas. Each follows the settings if it has no value.
  std::optional<bool> global_by_default;
  std::optional<std::uint64_t> copies;
};

/// A replica that this node has just given up. Its data stays for as long as this does, so that the backup can read the
/// end of its log.
struct RetiredReplica {
  std::shared_ptr<const Database> database;
  /// The entry that last listed it.
  std::shared_ptr<const cluster::DatabaseEntry> entry;
  std::uint32_t number = 0;
  std::shared_ptr<cluster::ReplicaData> data;
  /// Whether it was the primary when its shard was resharded or deleted, so that its log is the whole of the shard's.
  bool is_last_primary = false;
  bool is_deleted = false;
  WallTime time;
};

/// The databases that the directory lists. A change is acknowledged once every node that can serve knows of it. Any
/// thread may call it; the methods that change it block.
class Catalog {
 public:
  explicit Catalog(const cluster::Context& context);

  /// The database of that name, or null.
  std::shared_ptr<Database> find(std::string_view name) const;
  /// The database of that name. Throws `not_found`.
  std::shared_ptr<Database> at(std::string_view name) const;
  /// In the order of their names.
  std::vector<std::shared_ptr<Database>> list(const KeyRange& names = {}) const;
  /// The same without the audit log's, which clients are not shown.
  std::vector<std::shared_ptr<Database>> list_shown(const KeyRange& names = {}) const;

  /// Throws for an illegal or taken name, and for too many shards.
  void create(const NewDatabase& wanted);
  /// The same, unless a database has the name.
  void ensure(const NewDatabase& wanted);
  /// `drop`, `set_limit` and `set_security` throw `not_found` if the database has been deleted, even if another has
  /// its name now.
  void drop(Database& database);
  void set_limit(Database& database, std::uint64_t HistoryLimits::* field, std::uint64_t limit);
  /// Throws `precondition_failed` if the `If-Match` header `if_match` is not empty and does not name the stored object.
  void set_security(Database& database, const Security& security, std::string_view if_match = {});

  /// Changes the database's policies, and commits `also` in the same transaction. `change` may be called several times.
  /// Throws `not_found` as above, and `too_large` if the policies would grow past their limit.
  void change_policies(Database& database, const std::function<void(cluster::PolicyRecord&)>& change,
                       const std::vector<cluster::Put>& also = {});

  /// Moves a security object that is still in the database's entry to its own key.
  void move_security(Database& database);

  const TimeSource& time() const;
  const DatabaseEvents& events() const { return events_; }
  /// Brings `events` up to date with every acknowledged write, whichever node took it.
  void complete_events(Budget& budget) const;
  /// Closes every signal, which ends the feeds.
  void end_feeds();

  /// `ReplicaManager` calls these two as the directory changes.
  void add(const std::shared_ptr<Database>& database, DatabaseEvents::Kind event);
  void remove(const std::shared_ptr<Database>& database);
  /// It calls this before it erases a replica, if backups are on. The backup takes them.
  void retire(RetiredReplica replica);
  std::vector<RetiredReplica> take_retired();

 private:
  /// Changes the entry, notes what that replaces, and returns the other puts of the change. It may be called several
  /// times.
  using ChangeDescribed = std::function<std::vector<cluster::Put>(cluster::DatabaseEntry&, cluster::SupersededRecord&)>;
  /// Commits a change of what a backup describes: the limits, the security object or the policies.
  void change_described(Database& database, const ChangeDescribed& change);
  /// Replaces the security object by what `change` makes of it. It is empty until it is first set.
  void change_security(Database& database, const std::function<std::string(const std::string&)>& change);

  const cluster::Context& context_;
  DatabaseEvents events_;
  std::mutex retired_mutex_;
  std::vector<RetiredReplica> retired_;
  mutable ReadMostlyMutex mutex_;
  std::map<std::string, ChangeSignal::Subscription> subscriptions_;
  std::map<std::string, std::shared_ptr<Database>, std::less<>> databases_;
};

}  // namespace sectional
