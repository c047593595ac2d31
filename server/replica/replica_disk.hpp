#pragma once

#include <deque>

#include "server/replica/replica_data.hpp"
#include "storage/catalog/member_store.hpp"
#include "storage/shard/counter_cache.hpp"

namespace sectional::cluster {

/// A worker commits the disk work of many replicas together, in two passes: `apply` needs no sync, and `store` does.
enum class Pass { apply, store };

/// The ordered queue of a replica's disk work. Each of its entries is applied in a separate batch, so that all replicas
/// end up the same. Only the replica's worker uses it.
class ReplicaDisk {
 public:
  class Listener {
   public:
    virtual void on_stored() = 0;
    virtual void on_installed(std::shared_ptr<ReplicaData> data) = 0;
    virtual void on_applied(Position through) = 0;
    /// Called for each applied entry that changes documents, before `on_applied`.
    virtual void on_changes(std::vector<Scope> scopes, bool has_designs) = 0;

   protected:
    ~Listener() = default;
  };

  struct Store {
    std::vector<Entry> entries;
  };
  /// Replaces the replica's data with a fetched snapshot.
  struct Install {
    std::shared_ptr<ReplicaData> data;
    Applied applied;
  };
  struct Apply {
    Position through;
  };
  using Action = std::function<void()>;
  using Work = std::variant<Store, Install, Apply, Action>;

  /// It blocks, unless the replica `is_new`.
  ReplicaDisk(const Context& context, ReplicaRecord record, std::shared_ptr<ReplicaData> data, bool is_new,
              Listener& listener);

  const StoredLog& log() const { return *log_; }
  bool has_work() const { return !queue_.empty() || needs_trim_; }
  void push(Work work) { queue_.push_back(std::move(work)); }
  /// Sets how many bytes of applied entries the log keeps.
  void keep(std::uint64_t bytes) {
    keep_bytes_ = bytes;
    needs_trim_ = log_->can_trim(bytes);
  }

  /// Adds the next step to the batch if it belongs to `pass`, and returns whether it did. Unless `committed` follows,
  /// the step is staged again later.
  bool stage(Pass pass, Batch& batch, CounterCache& counters);
  void committed();

  /// Drops the queued work. With `erases`, it also erases the replica's data.
  void close(bool erases);

 private:
  void finish_what_is_done();
  void stage_entry(Batch& batch, CounterCache& counters);
  void stage_install(Batch& batch, const Install& install);

  const Context& context_;
  ReplicaRecord record_;
  std::shared_ptr<ReplicaData> data_;
  std::optional<StoredLog> log_;
  Listener& listener_;
  std::deque<Work> queue_;
  std::uint64_t keep_bytes_ = UINT64_MAX;
  /// Whether to trim the log even with nothing queued, so that the log of an idle shard shrinks too.
  bool needs_trim_ = false;
  Action on_commit_;
};

}  // namespace sectional::cluster
