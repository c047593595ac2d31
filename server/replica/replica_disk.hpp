#pragma once

#include <list>

#include "server/replica/prepared_entry.hpp"
#include "server/replica/replica_data.hpp"
#include "storage/catalog/catalog_store.hpp"
#include "storage/shard/counter_cache.hpp"

namespace sectional::cluster {

/// A worker commits the disk work of many replicas together, in two passes: `apply` needs no sync, and `store` does.
enum class Pass { apply, store };

/// The ordered queue of a replica's disk work. Entries share a batch only where that changes nothing, so that all
/// replicas end up the same. Only the replica's worker uses it.
class ReplicaDisk {
 public:
  class Listener {
   public:
    virtual void on_stored() = 0;
    virtual void on_installed(std::shared_ptr<ReplicaData> data) = 0;
    virtual void on_applied(Position through) = 0;
    /// Reports the end of a `WriteAlone`. After an error, the entry is dropped.
    virtual void on_written_alone(const std::optional<Error>& error) = 0;
    /// Called for each applied entry that takes a sequence, before `on_applied` or `on_written_alone`.
    virtual void on_changes(EntryEffects effects) = 0;

   protected:
    ~Listener() = default;
  };

  struct Store {
    std::vector<Entry> entries;
    /// How many requests to store have been merged into this one.
    unsigned requests = 1;
  };

  /// Stores and applies the prepared entry in one synced batch, for a shard that has no other replica.
  struct WriteAlone {};
  /// Replaces the replica's data with a fetched snapshot.
  struct Install {
    std::shared_ptr<ReplicaData> data;
    Applied applied;
  };
  struct Apply {
    Position through;
  };
  using Action = std::function<void()>;
  using Work = std::variant<Store, WriteAlone, Install, Apply, Action>;

  /// It blocks, unless the replica `is_new`.
  ReplicaDisk(const Context& context, ReplicaRecord record, std::shared_ptr<ReplicaData> data, bool is_new,
              Listener& listener);

  const StoredLog& log() const { return *log_; }
  bool has_work() const { return !queue_.empty() || needs_trim_; }
  bool is_idle() const { return queue_.empty(); }
  void push(Work work) { queue_.push_back(std::move(work)); }
  /// All entries that wait to be stored share one sync.
  void store(std::vector<Entry> entries);
  /// Sets what the log keeps for followers and resharding. What the backup needs is added.
  void retain(Retention retention);
  /// As in `PayloadFields`. It never falls.
  Position backed_up() const { return backed_up_; }
  void set_backed_up(Position position);

  /// Keeps an entry that this replica has made, so that applying it is only committing its batch.
  void add_prepared(EntryId id, PreparedEntry entry) { prepared_.emplace_back(id, std::move(entry)); }
  /// The batches of the prepared entries, the oldest first.
  std::vector<const Batch*> prepared() const;
  /// Entries that commit all the same are then applied from their payloads.
  void drop_prepared() { prepared_.clear(); }

  /// Adds the next step to the batch if it belongs to `pass`, and returns whether it did. Unless `committed` follows,
  /// the step is staged again later.
  bool stage(Pass pass, Batch& batch, CounterCache& counters);
  void committed();
  /// Reports that the staged step could not be committed. Returns whether it is to be tried again.
  bool failed(const Error& error);

  /// Drops the queued work. With `erases`, it also erases the replica's data.
  void close(bool erases);

 private:
  void finish_what_is_done();
  /// Makes this the size that the log counts for among the node's logs.
  void count_log_bytes(std::uint64_t bytes);
  /// Applies the next entry, and those after it that may share its batch. Returns the id of the last.
  std::pair<EntryId, EntryEffects> apply_payloads(Batch& batch, CounterCache& counters);
  void stage_entry(Batch& batch, CounterCache& counters, bool is_alone);
  void stage_install(Batch& batch, const Install& install);

  const Context& context_;
  ReplicaRecord record_;
  std::shared_ptr<ReplicaData> data_;
  std::optional<StoredLog> log_;
  Listener& listener_;
  std::list<Work> queue_;
  std::list<std::pair<EntryId, PreparedEntry>> prepared_;
  /// Whether to trim the log even with nothing queued, so that the log of an idle shard shrinks too.
  bool needs_trim_ = false;
  Action on_commit_;
  Position backed_up_ = 0;
  std::uint64_t counted_log_bytes_ = 0;
};

}  // namespace sectional::cluster
