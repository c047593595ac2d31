#pragma once

#include <string>
#include <vector>

namespace sectional {

/// The arguments of `sectional check`.
struct CheckOptions {
  std::string data;
  /// The server's files of settings.
  std::vector<std::string> configs;
  bool repair = false;
  bool json = false;
};

/// Returns the exit status: 1 if a problem remains.
int check(const CheckOptions& options);

}  // namespace sectional
