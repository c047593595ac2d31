#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/json/json_view.hpp"

namespace sectional::aggregate {

/// Maps values to the starts of the intervals that they lie in. One thread uses it at a time.
class Bucket {
 public:
  virtual ~Bucket() = default;

  /// Null for a value that is not of the bucket's kind. The result is valid until the next call.
  virtual JsonView start_of(JsonView value) = 0;

  /// `size` is a width, or a unit of time. `time_zone` may be missing. Throws `invalid_aggregate`.
  static std::unique_ptr<Bucket> parse(JsonView size, JsonView time_zone);
};

/// Throws `invalid_aggregate` unless the value is missing or names a time zone.
void check_time_zone(JsonView time_zone);

}  // namespace sectional::aggregate
