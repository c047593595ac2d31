#pragma once

#include <map>
#include <memory>

#include "base/read_mostly_mutex.hpp"
#include "server/catalog/database.hpp"
#include "server/catalog/database_events.hpp"

namespace sectional {

/// Throws `bad_request`.
void check_shard_count(std::uint64_t count, const Settings& settings);

struct NewDatabase {
  std::string name;
  bool partitioned = false;
  std::uint64_t shards = 1;
  /// These two follow the settings unless they are given.
  std::optional<bool> global_by_default;
  std::optional<std::uint64_t> copies;
};

/// Empty shards that resharding fills. Unless `commit` has given them to their database, they are erased with it, or
/// after a crash. Its end also ends the logs of the database's shards. Every method blocks.
class NewShards {
 public:
  virtual ~NewShards() = default;

  virtual const Layout& layout() const = 0;
  /// Once they are filled.
  virtual void define_indexes(const IndexDefinitions& definitions) = 0;
  /// Puts them in the place of those that own the same hashes now, and saves `job` in the same commit. Writes must be
  /// paused.
  virtual void commit(const SavedJob& job) = 0;
};

/// The databases of a node or a cluster. Any thread may call it; the methods that change it block.
class Catalog {
 public:
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;
  virtual ~Catalog() = default;

  /// Null if there is none.
  std::shared_ptr<Database> find(std::string_view name) const;
  /// Throws `not_found`.
  std::shared_ptr<Database> at(std::string_view name) const;
  /// In the order of their names.
  std::vector<std::shared_ptr<Database>> list(const KeyRange& names = {}) const;

  /// Throws for an illegal or taken name, and for too many shards.
  void create(const NewDatabase& wanted);
  /// These four throw `not_found` if the database has been deleted, even if another has its name now.
  virtual void drop(Database& database) = 0;
  void set_limit(Database& database, std::uint64_t HistoryLimits::* select, std::uint64_t limit);
  /// Unless `if_match` is empty, this also throws `precondition_failed` if that header does not name the stored object.
  void set_security(Database& database, const Security& security, std::string_view if_match = {});
  virtual std::unique_ptr<NewShards> reserve_shards(Database& database, const std::vector<HashRange>& ranges) = 0;
  /// Where the jobs are saved that `NewShards::commit` completes.
  virtual JobStore& jobs() = 0;

  const DatabaseEvents& events() const { return events_; }
  /// Makes the events cover every acknowledged write.
  virtual void complete_events(Budget& /*budget*/) const {}
  /// Closes every signal, which ends the feeds.
  void end_feeds();

 protected:
  explicit Catalog(const Services& services) : services_(services) {}

  /// False if the name is taken. The record has no shards yet.
  virtual bool store_new(DatabaseRecord record, std::uint32_t shards, std::uint64_t copies) = 0;
  /// `change` may set the limits and the security.
  virtual void update(Database& database, const std::function<void(DatabaseRecord&)>& change) = 0;

  void add(const std::shared_ptr<Database>& database, DatabaseEvents::Kind event);
  void remove(Database& database);

  const Services services_;

 private:
  DatabaseEvents events_;
  mutable ReadMostlyMutex mutex_;
  std::map<std::string, ChangeSignal::Subscription> subscriptions_;
  std::map<std::string, std::shared_ptr<Database>, std::less<>> databases_;
};

}  // namespace sectional
