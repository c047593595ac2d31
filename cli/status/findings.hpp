#pragma once

#include "cli/status/readings.hpp"

namespace sectional::status {

struct Finding {
  /// A problem makes the server unhealthy. A note does not.
  enum class Severity { problem, note };

  Severity severity = Severity::problem;
  /// A name for scripts, such as `node_down`.
  std::string code;
  std::string message;
  /// What to do about it.
  std::string advice;
};

/// Problems come first, the gravest at the top. A fault that several nodes have is one finding.
std::vector<Finding> diagnose(const Readings& readings);

/// The highest value of a series on any node. For a figure of the whole cluster, that is the worst node's view.
std::uint64_t highest(const Readings& readings, const std::string& series);

}  // namespace sectional::status
