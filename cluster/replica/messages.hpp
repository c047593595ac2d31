#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "cluster/replica/shard_config.hpp"

// The messages between the replicas of one shard. Any message may be lost, delayed or repeated.

namespace sectional::cluster {

/// The index of an entry in a shard's log. The first entry is at 1.
using Position = std::uint64_t;

/// How many entries a primary may have made beyond the last committed one. So a replica that stores an entry knows that
/// the one this many before it is committed.
inline constexpr Position kMostInFlight = 4;

/// Identifies a log entry. Two entries with the same id are equal, and so are all the entries before them.
struct EntryId {
  Position position = 0;
  /// The epoch of the primary that made the entry, or 0 if the sender does not know it.
  Epoch epoch = 0;

  bool operator==(const EntryId&) const = default;
};

/// One commit's encoded mutations. Null for the empty entry with which a primary starts its epoch.
using Payload = std::shared_ptr<const std::string>;

struct Entry {
  EntryId id;
  Payload payload;
};

/// Sends a follower the entries that come after `after`, and the primary's commit position. An `Append` without entries
/// only announces a commit, and gets no ack.
struct Append {
  EntryId after;
  std::vector<Entry> entries;
  Position committed = 0;
};

/// The shard's state after the committed entries up to `through`. The data does not travel in the message: the
/// receiver's host fetches it before the replica gets the message.
struct Snapshot {
  EntryId through;
};

struct Ack {
  /// The replica has the primary's entries up to this position on disk.
  Position position = 0;
  /// Whether the replica lacks the entry that precedes those it was sent, or has waited a while to hear whether its
  /// last entries are committed.
  bool in_doubt = false;
  /// Whether the replica has committed an entry that is not the primary's. The ack then confirms nothing.
  bool has_diverged = false;
};

/// Asks a replica for its `LogTail`.
struct Probe {};

/// The end of a replica's log: its last committed entry, and the entries after that.
struct LogTail {
  EntryId committed;
  std::vector<EntryId> in_doubt;

  EntryId last() const { return in_doubt.empty() ? committed : in_doubt.back(); }
  /// Committed entries are the same in every log, so their positions are enough.
  bool holds(EntryId id) const { return id.position <= committed.position || std::ranges::count(in_doubt, id) > 0; }

  /// Whether this log may hold an acknowledged entry that `other` lacks. In any set of replicas, the one that no other
  /// is ahead of has every entry that any of them has committed or helped to acknowledge.
  bool is_ahead_of(const LogTail& other) const {
    if (!holds(other.committed) || !other.holds(committed)) return committed.position > other.committed.position;
    return std::pair(last().epoch, last().position) > std::pair(other.last().epoch, other.last().position);
  }
};

struct Message {
  ReplicaId from;
  ReplicaId to;
  /// The epoch of the primary that sends the message, or that the message answers.
  Epoch epoch = 0;
  std::variant<Append, Snapshot, Ack, Probe, LogTail> body;
  /// The session of the follower's node, whichever way the message goes. What one process of that node has confirmed
  /// says nothing about the next process, which may have started on an older folder.
  Session session{};
};

}  // namespace sectional::cluster
