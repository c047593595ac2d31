#pragma once

#include <string>
#include <vector>

#include "storage/engine/engine.hpp"

namespace sectional {

/// The arguments of `sectional serve`. An empty one was not given.
struct ServeOptions {
  std::string data;
  std::string port;
  std::string bind;
  std::vector<std::string> configs;
  /// Each is `section.key=`, and then a value, the path of a file or the name of a variable.
  std::vector<std::string> settings;
  std::vector<std::string> settings_from_files;
  std::vector<std::string> settings_from_environment;
  /// Where a password that the first start makes is written, in place of standard output.
  std::string first_password_file;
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
