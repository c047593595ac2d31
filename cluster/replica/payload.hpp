#pragma once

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

/// A payload without mutations, which `add_to_payload` extends.
std::string begin_payload(PayloadKind kind);
void add_to_payload(std::string& payload, const Mutation& mutation);

/// Reads only the payload's first field.
PayloadKind kind_of(const std::string& payload);
std::vector<Mutation> mutations_in(const std::string& payload);

}  // namespace sectional::cluster
