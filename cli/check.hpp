#pragma once

#include <string>

namespace sectional {

/// The arguments of `sectional check`.
struct CheckOptions {
  std::string data;
  /// The server's file of settings, if any.
  std::string config;
  bool repair = false;
  bool json = false;
};

/// Returns the exit status: 1 if a problem remains.
int check(const CheckOptions& options);

}  // namespace sectional
