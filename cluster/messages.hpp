#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "cluster/shard_config.hpp"

// What the copies of one shard say to each other. Any message may be lost, delayed or repeated.

namespace sectional::cluster {

/// Of an entry in a shard's log. The first is 1.
using Position = std::uint64_t;

/// Two entries with the same mark are the same, and follow the same entries.
struct Mark {
  Position position = 0;
  /// Of the primary that made it, or 0 where the sender does not know.
  Epoch epoch = 0;

  bool operator==(const Mark&) const = default;
};

/// One commit's mutations. Null for the entry with which a primary starts.
using Payload = std::shared_ptr<const std::string>;

struct Entry {
  Mark mark;
  Payload payload;
};

/// Without entries, it only tells of a commit, and gets no answer.
struct Append {
  Mark after;
  std::vector<Entry> entries;
  Position committed = 0;
};

/// The shard as its committed entries up to `through` leave it. The receiver has the data at hand, under this name.
struct Snapshot {
  Mark through;
  Payload name;
};

struct Receipt {
  /// The copy has the primary's entries up to here on disk.
  Position position = 0;
  /// Whether it cannot go on from what it was sent, or has waited a while to hear whether its last entry is committed.
  bool in_doubt = false;
};

struct Message {
  CopyId from;
  CopyId to;
  /// Of the primary that sends it, or that it answers.
  Epoch epoch = 0;
  std::variant<Append, Snapshot, Receipt> body;
};

}  // namespace sectional::cluster
