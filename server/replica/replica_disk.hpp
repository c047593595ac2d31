#pragma once

#include <deque>

#include "server/replica/replica_data.hpp"
#include "storage/catalog/member_store.hpp"
#include "storage/shard/counter_cache.hpp"

namespace sectional::cluster {

/// Work on the disk is committed for many copies at once: first what needs no sync, and then what does.
enum class Pass { apply, store };

/// What a copy has to do on its disk, in order. Each entry is applied in a batch of its own, so that all copies end up
/// the same. Only the copy's worker uses it.
class ReplicaDisk {
 public:
  class Listener {
   public:
    virtual void on_stored() = 0;
    virtual void on_installed(std::shared_ptr<ReplicaData> data) = 0;
    virtual void on_applied(Position through) = 0;
    /// For each entry that changes documents, before `on_applied`.
    virtual void on_changes(std::vector<Scope> scopes, bool has_designs) = 0;

   protected:
    ~Listener() = default;
  };

  struct Store {
    std::vector<Entry> entries;
  };
  /// Puts a snapshot in the place of the copy's data.
  struct Install {
    std::shared_ptr<ReplicaData> data;
    Applied applied;
  };
  struct Apply {
    Position through;
  };
  using Action = std::function<void()>;
  using Work = std::variant<Store, Install, Apply, Action>;

  /// It blocks, unless the copy `is_new`.
  ReplicaDisk(const Context& context, ReplicaRecord record, std::shared_ptr<ReplicaData> data, bool is_new,
              Listener& listener);

  const StoredLog& log() const { return *log_; }
  bool has_work() const { return !queue_.empty() || needs_trim_; }
  void push(Work work) { queue_.push_back(std::move(work)); }
  /// How much of the applied log is worth keeping.
  void keep(std::uint64_t bytes) {
    keep_bytes_ = bytes;
    needs_trim_ = log_->can_trim(bytes);
  }

  /// Adds the next step to the batch, if it is of that pass. Unless `committed` follows, it is staged again later.
  bool stage(Pass pass, Batch& batch, CounterCache& counters);
  void committed();

  /// Forgets its work, and with `erases` gives up the data.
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
  /// So that the log of an idle shard shrinks too.
  bool needs_trim_ = false;
  Action on_commit_;
};

}  // namespace sectional::cluster
