#pragma once

#include <atomic>
#include <list>
#include <utility>

#include "base/time_source.hpp"
#include "server/commit/sequencer.hpp"
#include "server/commit/write_damage.hpp"
#include "server/peers/protocol.hpp"
#include "server/peers/receipts.hpp"
#include "server/replica/prepared_entry.hpp"

namespace sectional::cluster {

/// The writes that wait at a primary, and those of its entries in flight. It is where writes become log entries, on a
/// standalone node as in a cluster. Only the replica's worker uses it.
class WriteQueue {
 public:
  /// `queued_bytes` is the size of the waiting writes of all the node's queues.
  WriteQueue(Sequencer& sequencer, const Receipts& receipts, const TimeSource& time,
             std::atomic<std::size_t>& queued_bytes)
      : sequencer_(sequencer), receipts_(receipts), time_(time), queued_bytes_(queued_bytes) {}

  void add(std::shared_ptr<Write> write, OnReply on_reply);

  bool has_waiting() const { return !waiting_.empty() || !drains_.empty(); }
  std::size_t entries_in_flight() const { return in_flight_.size(); }
  /// Whether a write is waiting that can be checked while the entries in flight are not yet applied.
  bool can_start() const;

  /// What an entry is made against, and how.
  struct Basis {
    ShardStore& store;
    CounterCache& counters;
    /// The batches of the entries in flight, the oldest first.
    std::vector<const Batch*> earlier;
    /// The commit time of the last applied entry.
    std::int64_t commit_time = 0;
    /// Whether the entry needs a payload, and the share of the disk's reserve that its documents may use.
    bool is_logged = true;
    ReserveShare share = ReserveShare::none;
    /// The node has the receipt of every committed write to this shard whose first try came after this revision.
    EtcdRevision has_receipts_since = 0;
    std::shared_ptr<const Policies> policies = std::make_shared<Policies>();
    /// As in `PayloadFields`.
    Position backed_up = 0;
    /// As in `CommitContext`.
    UniqueKeys* unique_keys = nullptr;
  };

  /// Checks some waiting writes, and makes their entry. If they fail or change nothing, there is none.
  std::optional<PreparedEntry> start(const Basis& basis);
  /// Answers the writes of the oldest entry in flight, with `error` if there is one.
  void finish(const std::optional<Error>& error);

  /// It does nothing while an entry is in flight.
  void answer_drains();
  /// Answers every waiting write and drain with `reply`.
  void reject(const Reply& reply);
  /// For a full disk: fails every waiting write with `error`, except those that only remove data.
  void refuse_all_but_erasures(const Error& error);
  /// Fails the writes that have waited too long. One that is in flight gets `unknown_outcome`.
  void expire();

  static Error unknown_outcome();

 private:
  struct Job {
    std::shared_ptr<Write> write;
    /// Null once the write has been answered.
    OnReply on_reply;
    Clock::time_point since;
    std::size_t bytes = 0;
    /// Whether applying it may scan the store or erase a range. Its entry is then the only one in flight.
    bool is_exclusive = false;
    Write::Answer answer;
    WriteDamage damage;

    bool fills() const { return write->kind == WriteKind::fill; }
    bool only_erases() const { return is_erasure(write->request, write->changes); }
    void reply(Reply outcome) {
      if (on_reply) std::exchange(on_reply, nullptr)(std::move(outcome));
    }
  };

  /// The writes that share an entry's outcome.
  struct Group {
    std::list<Job> jobs;
    Sequence first_drawn = 0;
  };

  void move_first_to(std::list<Job>& jobs);
  void refuse_first(const Reply& reply);
  /// The reply to a write that must not be carried out, because it has been or may have been.
  std::optional<Reply> reply_to_repeat(const Write& write, const Basis& basis) const;
  Group take_group(const Basis& basis);
  std::optional<PreparedEntry> prepare(Group& group, const Basis& basis);
  std::optional<PreparedEntry> prepare_around_damage(Group& group, const Basis& basis);
  void answer(Group group, const std::optional<Error>& error);

  Sequencer& sequencer_;
  const Receipts& receipts_;
  const TimeSource& time_;
  std::atomic<std::size_t>& queued_bytes_;
  std::list<Job> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::list<Job> drains_;
  std::list<Group> in_flight_;
  /// The writes that are waiting or in flight.
  std::set<WriteId> ids_;
  std::int64_t commit_time_ = 0;
};

}  // namespace sectional::cluster
