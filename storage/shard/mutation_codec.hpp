#pragma once

#include <string>
#include <string_view>

#include "storage/shard/mutation.hpp"

// A mutation in a shard's log or a backup: a byte for its place in `Mutation`, then its fields in the order of their
// declaration. A number or a flag is a varint, and text is sized. A list starts with its length, and an optional value
// with a flag. A scope is its key, or empty.

namespace sectional {

std::string encode_mutation(const Mutation& mutation);
/// Throws `data_corruption`, or `illegal_partition`.
Mutation decode_mutation(std::string_view bytes);

}  // namespace sectional
