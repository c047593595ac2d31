#pragma once

#include <map>
#include <memory>

#include "base/read_mostly_mutex.hpp"
#include "server/catalog/database.hpp"
#include "server/catalog/database_events.hpp"

namespace sectional {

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

/// Empty shards that resharding fills. Unless `commit` has given them to their database, they are erased when this
/// object is destroyed, or after a crash. Destroying it also ends the old shards' logs. Every method blocks.
class NewShards {
 public:
  virtual ~NewShards() = default;

  virtual const Layout& layout() const = 0;
  /// Call it only once the shards are filled.
  virtual void define_indexes(const IndexDefinitions& definitions) = 0;
  /// Replaces the database's shards that own the same hashes, and saves `job` in the same commit. Writes must be
  /// paused.
  virtual void commit(const SavedJob& job) = 0;
};

/// The databases of a node or a cluster. Any thread may call it; the methods that change it block.
class Catalog {
 public:
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;
  virtual ~Catalog() = default;

  /// The database of that name, or null.
  std::shared_ptr<Database> find(std::string_view name) const;
  /// The database of that name. Throws `not_found`.
  std::shared_ptr<Database> at(std::string_view name) const;
  /// In the order of their names.
  std::vector<std::shared_ptr<Database>> list(const KeyRange& names = {}) const;

  /// Throws for an illegal or taken name, and for too many shards.
  void create(const NewDatabase& wanted);
  /// `drop`, `set_limit`, `set_security` and `reserve_shards` throw `not_found` if the database has been deleted, even
  /// if another has its name now.
  virtual void drop(Database& database) = 0;
  void set_limit(Database& database, std::uint64_t HistoryLimits::* field, std::uint64_t limit);
  /// Throws `precondition_failed` if the `If-Match` header `if_match` is not empty and does not name the stored object.
  void set_security(Database& database, const Security& security, std::string_view if_match = {});
  virtual std::unique_ptr<NewShards> reserve_shards(Database& database, const std::vector<HashRange>& ranges) = 0;
  /// The store of the jobs that `NewShards::commit` completes.
  virtual JobStore& jobs() = 0;

  const TimeSource& time() const { return services_.time; }
  const DatabaseEvents& events() const { return events_; }
  /// Brings `events` up to date with every acknowledged write, whichever node took it.
  virtual void complete_events(Budget& /*budget*/) const {}
  /// Closes every signal, which ends the feeds.
  void end_feeds();

 protected:
  explicit Catalog(const Services& services) : services_(services) {}

  /// Creates a database from a record that has no shards yet. Returns false if the name is taken.
  virtual bool store_new(DatabaseRecord record, std::uint32_t shards, std::uint64_t copies) = 0;
  /// Changes the database's record and saves it. `change` may set only the limits and the security object.
  virtual void update(Database& database, const std::function<void(DatabaseRecord&)>& change) = 0;

  void add(const std::shared_ptr<Database>& database, DatabaseEvents::Kind event);
  void remove(Database& database);

  const Services services_;

 private:
  DatabaseEvents events_{services_.time};
  mutable ReadMostlyMutex mutex_;
  std::map<std::string, ChangeSignal::Subscription> subscriptions_;
  std::map<std::string, std::shared_ptr<Database>, std::less<>> databases_;
};

}  // namespace sectional
