#pragma once

#include <string>
#include <vector>

#include "storage/engine/engine.hpp"

namespace sectional {

/// The arguments of `sectional serve`. An empty one was not given.
struct ServeOptions {
  std::string data;
  /// In place of `data`: a temporary folder, which goes when the server stops.
  bool ephemeral = false;
  std::string port;
  std::string bind;
  std::vector<std::string> configs;
  /// From `--set`, `--set-file` and `--set-env`: `section.key=` and then a value, a path or a variable's name.
  std::vector<std::string> settings;
  std::vector<std::string> settings_from_files;
  std::vector<std::string> settings_from_environment;
  /// The file that gets the admin password generated at the first start, in place of standard output.
  std::string first_password_file;
  std::string etcd;
  std::string node;
  std::string advertise;
  bool restore_etcd = false;
  /// No argument sets these two. Tests use them for a failing disk, and to play a later release.
  StoreAccess access;
  std::uint32_t versions_ahead = 0;
};

/// Serves until SIGTERM or SIGINT. SIGHUP reads the files of settings again. Returns the exit status.
int serve(const ServeOptions& options);

}  // namespace sectional
