#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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

struct PayloadFields {
  /// It is always set in a stored payload.
  std::optional<PayloadKind> kind;
  std::vector<Mutation> mutations;
  /// When the primary made the entry, in milliseconds since 1970. It never falls along a log, and is 0 in format 1.
  std::int64_t commit_time = 0;
};

/// A payload without mutations, which `add_to_payload` extends.
std::string begin_payload(PayloadKind kind, std::int64_t commit_time);
void add_to_payload(std::string& payload, const Mutation& mutation);

/// Reads only the payload's first field.
PayloadKind kind_of(const std::string& payload);
PayloadFields decode_payload(const std::string& payload);

}  // namespace sectional::cluster
