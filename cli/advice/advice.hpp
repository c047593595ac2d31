#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/advice/survey.hpp"
#include "model/key_health.hpp"

namespace sectional {

struct KeyVerdict {
  std::string field;
  bool good = false;
  /// A good key may have findings too, which are then only cautions.
  std::vector<Finding> findings;
  KeyShape shape;
  SizeHistogram histogram{};
  bool is_estimate = false;
};

struct Advice {
  std::uint64_t records = 0;
  /// How many records stood in for recent requests.
  std::uint64_t recent_records = 0;
  std::vector<KeyVerdict> keys;
  /// The field to partition by, or nothing if a non-partitioned database suits the data better.
  std::optional<std::string> recommendation;
};

/// Whether the user named the candidates. Queries are assumed to know a named key, even a time or a measurement.
enum class Candidates { named, every_field };

Advice make_advice(const Survey& survey, Candidates candidates);

}  // namespace sectional
