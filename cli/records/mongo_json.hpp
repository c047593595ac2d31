#pragma once

#include <string>
#include <string_view>

#include "base/json/json_view.hpp"

// MongoDB's Extended JSON, as mongoexport writes it.

namespace sectional {

inline constexpr std::string_view kMongoNotice =
    "This is read as a file of mongoexport: ids and dates become text, and a name such as __v becomes mongo__v.";

/// Whether the record has an `_id` of MongoDB's, or Mongoose's `__v`. Neither can stand in a document.
bool is_mongo_record(JsonView record);

/// The record with plain values in place of `$oid`, `$date` and the kinds of number. Other typed values stay as they
/// are. A member whose name is reserved here, since it starts with an underscore, gets the prefix `mongo`.
std::string from_mongo(JsonView record);

}  // namespace sectional
