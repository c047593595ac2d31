#pragma once

#include <string>
#include <string_view>

#include "model/ids.hpp"

// A sequence as clients hold it: the number, a dash, and in Base64 a version byte, the first eight characters of the
// database's uuid as four bytes, and the varint sequence. In version 1, every shard stands at that one sequence.

namespace sectional {

std::string sequence_token(std::string_view database_uuid, Sequence sequence);

/// `0` is the start. So is a token of another database, such as a deleted one of the same name, or one that CouchDB
/// gave out, since none of this database's changes were seen under it. Throws `bad_request` for any other text.
Sequence parse_sequence_token(std::string_view database_uuid, std::string_view token);

}  // namespace sectional
