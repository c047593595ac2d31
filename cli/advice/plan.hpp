#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sectional {

/// The arguments of `sectional plan`. Counts are at least 1.
struct PlanOptions {
  std::optional<std::string> size;
  std::uint64_t replicas = 3;
  std::optional<std::uint64_t> nodes;
  std::optional<std::uint64_t> shards;
  bool global_queries = false;
  bool json = false;
};

/// Prints how many shards a database needs. Returns the exit status.
int plan(const PlanOptions& options);

}  // namespace sectional
