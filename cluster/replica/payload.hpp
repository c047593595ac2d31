#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cluster/membership.hpp"
#include "storage/shard/mutation.hpp"

// The payload of a log entry: a `Payload` message of cluster/proto/replication.proto. A primary encodes it once, and
// every replica stores those bytes. The functions that read one throw `Error` if it is malformed.

namespace sectional::cluster {

enum class PayloadKind {
  ordinary,
  /// Part of a snapshot that fills a new shard. Its sequences are in no order.
  partial,
  /// The entry only removes data, so it is stored even on a full disk.
  erasure,
};

/// Identifies one write to one shard, however often it is sent. A sender numbers its writes from 1.
struct WriteId {
  Session sender{};
  /// 0 for a write that is never sent twice.
  std::uint64_t number = 0;
  auto operator<=>(const WriteId&) const = default;
};

/// Records that an entry has carried out a write.
struct Receipt {
  WriteId id;
  /// The sender no longer waits for any write with a lower number.
  std::uint64_t settled_below = 0;
  /// The encoded answer.
  std::string answer;
};

struct PayloadFields {
  /// It is always set in a stored payload.
  std::optional<PayloadKind> kind;
  std::vector<Mutation> mutations;
  /// When the primary made the entry, in milliseconds since 1970. It never falls along a log, and is 0 in format 1.
  std::int64_t commit_time = 0;
  std::vector<Receipt> receipts;
  /// The backup needs no entry before this position. An entry that resharding makes in a new shard has its own, since
  /// the backup has those mutations from the old shards.
  std::uint64_t backed_up = 0;
};

/// A payload as the backup reads it, without decoding the documents.
struct PayloadOutline {
  struct Part {
    std::uint32_t routing_hash;
    /// A payload with just this mutation. It points into the whole one.
    std::string_view payload;
  };

  std::int64_t commit_time = 0;
  std::uint64_t backed_up = 0;
  /// The mutations, but for those of compactions.
  std::vector<Part> parts;
};

/// A payload without mutations, which `add_to_payload` extends.
std::string begin_payload(PayloadKind kind, std::int64_t commit_time, std::uint64_t backed_up = 0);
void add_to_payload(std::string& payload, const Mutation& mutation);
void add_to_payload(std::string& payload, std::vector<Receipt> receipts);

/// Reads only the payload's first field.
PayloadKind kind_of(const std::string& payload);
PayloadFields decode_payload(std::string_view payload);
PayloadOutline outline_payload(std::string_view payload, bool partitioned);

}  // namespace sectional::cluster
