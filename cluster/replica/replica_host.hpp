#pragma once

#include "base/budget.hpp"
#include "cluster/replica/messages.hpp"

namespace sectional::cluster {

/// A message that has had no answer for this long is sent again.
inline constexpr std::chrono::milliseconds kRepeatAfter{500};
/// A replica that stays silent for this long is not waited for, even if its node keeps its lease.
inline constexpr std::chrono::seconds kLongestSilence{3};

enum class WriteOutcome {
  /// The write is applied on the primary, and is on disk on every in-sync replica. Those are a majority.
  acknowledged,
  /// The write may have taken effect, or may yet.
  unknown,
};

/// The disk, the network, etcd and the clock, as a `Replica` sees them. No method may call back into the replica before
/// it returns. Disk work is done in the order in which it was requested.
class ReplicaHost {
 public:
  virtual Clock::time_point now() const = 0;
  /// The node's lease, if it holds one as far as is known here.
  virtual std::optional<Session> session_of(NodeId node) const = 0;
  bool is_member(NodeId node) const { return session_of(node).has_value(); }
  /// Whether the node is down, and an operator has drained it: nothing waits for its return.
  virtual bool is_retired(NodeId node) const = 0;
  /// Whether the node has said that its disk is full.
  virtual bool is_full(NodeId node) const = 0;

  virtual void send(Message message) = 0;
  /// Fills an `Append` with as many of the committed entries that follow `after` as suit one message, and sends it.
  /// Sets the epoch of `after` if the log still has that entry. If the entries are trimmed, sends a `Snapshot` instead.
  virtual void send_from_log(Message message) = 0;

  /// `store` and `install` sync, then call `Replica::on_stored`. The entries replace any that are stored from
  /// the first one's position on.
  virtual void store(std::vector<Entry> entries) = 0;
  virtual void install(Snapshot snapshot) = 0;
  /// Applies the log up to `through`, which needs no sync, and then calls `Replica::on_applied`.
  virtual void apply(Position through) = 0;

  /// Tries to replace the preceding version in etcd with `config`. Success shows only in `Replica::on_config`.
  virtual void propose(ShardConfig config) = 0;
  /// Reports the outcome of a write. It is called once for each `Replica::write`, in the same order.
  virtual void finish_write(WriteOutcome outcome) = 0;

 protected:
  ~ReplicaHost() = default;
};

}  // namespace sectional::cluster
