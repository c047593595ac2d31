#pragma once

#include <string>
#include <vector>

#include "storage/engine.hpp"

namespace sectional {

/// The arguments of `sectional serve`. An empty one was not given.
struct ServeOptions {
  std::string data;
  std::string port;
  std::string bind;
  std::string config;
  /// Each `section.key=value`.
  std::vector<std::string> settings;
  std::string etcd;
  std::string node;
  std::string advertise;
  bool restore_etcd = false;
  /// No argument sets it: it is how tests bring a failing disk.
  StoreAccess access;
};

/// Serves until SIGTERM or SIGINT. Returns the exit status.
int serve(const ServeOptions& options);

}  // namespace sectional
