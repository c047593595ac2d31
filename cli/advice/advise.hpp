#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/records/record_file.hpp"

namespace sectional {

/// The arguments of `sectional advise`.
struct AdviseOptions {
  FileOptions file;
  /// The candidate keys, each as `FIELD[,FIELD]`.
  std::vector<std::string> keys;
  std::optional<std::string> time;
  bool json = false;
};

/// Prints how well fields of a file would do as the partition key. Returns the exit status, which is 1 after bad rows.
int advise(const AdviseOptions& options);

}  // namespace sectional
