#pragma once

#include <string>
#include <string_view>

#include "base/json/json_view.hpp"

// CouchDB's order of JSON values, as a comparison and as byte-comparable keys.

namespace sectional {

enum class Collation {
  /// null, false, true, numbers, strings by ICU's root collation, arrays, objects.
  unicode,
  /// Numbers, false, null, true, objects, arrays, strings by their bytes.
  raw,
};

/// Compares in `Collation::unicode`, and returns negative, zero or positive. It agrees with the keys below.
int collate(JsonView a, JsonView b);

/// Appends the key of a value. Keys compare bytewise as their values collate, and none is a prefix of another.
/// No key starts with a byte below 02 or above 7F, so a run of keys followed by FF bounds all its continuations.
void put_collation_key(std::string& out, JsonView value, Collation collation = Collation::unicode);
std::string collation_key(JsonView value, Collation collation = Collation::unicode);

/// Appends the start of an array's key. The rest is its elements' keys, and an end mark that sorts below any of them.
void put_array_key_prefix(std::string& out, Collation collation = Collation::unicode);

/// A prefix that the `Collation::unicode` keys of exactly the values of `type` share.
std::string type_key_prefix(JsonType type);

/// Changes when an upgrade of ICU changes the keys of strings.
const std::string& collator_version();

}  // namespace sectional
