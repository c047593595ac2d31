#pragma once

#include <string>
#include <string_view>

#include "storage/shard/mutation.hpp"

// The encoding of a mutation in backups, in the digests of replicas, in a standalone node's resharding log, and in the
// log entries of format 1. The layout is frozen, because the backups of released versions have it.

namespace sectional {

/// Writes one byte for the mutation's index in `Mutation`, then its fields in the order of their declaration. A number,
/// a time or a flag is a varint, and text starts with its size. A list starts with its length, and an optional value
/// with a flag. A scope is its partition key, or empty.
std::string encode_mutation(const Mutation& mutation);
/// Throws `data_corruption` for malformed bytes, or `illegal_partition` for an invalid partition key.
Mutation decode_mutation(std::string_view bytes);

}  // namespace sectional
