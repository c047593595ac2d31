#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "base/bytes.hpp"
#include "base/json/json_view.hpp"

namespace sectional::aggregate {

enum class Function { count, sum, average, minimum, maximum, count_distinct, percentile };

/// The state of one function in one group. The result does not depend on the order of the values, or on how they were
/// split among tallies. The methods that add return by how many bytes the state has grown.
class Tally {
 public:
  virtual ~Tally() = default;

  /// `percent` is for a percentile.
  static std::unique_ptr<Tally> of(Function function, double percent);

  /// `value` is missing where a document lacks the field.
  virtual std::ptrdiff_t add(JsonView value) = 0;
  /// Adds what another tally of the same function has encoded.
  virtual std::ptrdiff_t merge(ByteReader& encoded) = 0;
  virtual void encode(std::string& out) const = 0;
  /// The result as JSON.
  virtual std::string finish() = 0;
};

}  // namespace sectional::aggregate
