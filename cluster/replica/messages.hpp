#pragma once

#include <memory>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "cluster/replica/shard_config.hpp"

// What the copies of one shard say to each other. Any message may be lost, delayed or repeated.

namespace sectional::cluster {

/// Of an entry in a shard's log. The first is 1.
using Position = std::uint64_t;

/// Two entries with the same mark are the same, and follow the same entries.
struct EntryId {
  Position position = 0;
  /// Of the primary that made it, or 0 where the sender does not know.
  Epoch epoch = 0;

  bool operator==(const EntryId&) const = default;
};

/// One commit's mutations. Null for the entry with which a primary starts.
using Payload = std::shared_ptr<const std::string>;

struct Entry {
  EntryId id;
  Payload payload;
};

/// Without entries, it only tells of a commit, and gets no answer.
struct Append {
  EntryId after;
  std::vector<Entry> entries;
  Position committed = 0;
};

/// The shard as its committed entries up to `through` leave it. The receiver has the data at hand, under this name.
struct Snapshot {
  EntryId through;
  Payload name;
};

struct Ack {
  /// The copy has the primary's entries up to here on disk.
  Position position = 0;
  /// Whether it cannot go on from what it was sent, or has waited a while to hear whether its last entry is committed.
  bool in_doubt = false;
  /// Whether it has committed an entry that is not the primary's. It then confirms nothing.
  bool has_diverged = false;
};

/// Asks a copy for its `LogTail`.
struct Probe {};

/// How far a copy's log goes.
struct LogTail {
  Position committed = 0;
  EntryId last;

  /// Whether this log may hold an acknowledged entry that the other lacks. Of any copies, the one that no other is
  /// ahead of has every entry that any of them has committed or that was acknowledged through them.
  bool is_ahead_of(const LogTail& other) const {
    return last != other.last && std::tie(committed, last.epoch, last.position) >
                                     std::tie(other.committed, other.last.epoch, other.last.position);
  }
};

struct Message {
  ReplicaId from;
  ReplicaId to;
  /// Of the primary that sends it, or that it answers.
  Epoch epoch = 0;
  std::variant<Append, Snapshot, Ack, Probe, LogTail> body;
  /// Of the node that is not the primary. What one of its processes has confirmed says nothing of the next, which may
  /// have started on an older folder.
  Session session{};
};

}  // namespace sectional::cluster
