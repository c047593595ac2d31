#pragma once

#include <string>

namespace sectional {

/// The arguments that say how a command reaches its server. An empty one was not given.
struct ServerUrl {
  /// In its place stands `SECTIONAL_URL`.
  std::string text;
  /// For a URL that names a user and no password. In its place stands `SECTIONAL_PASSWORD`.
  std::string password_file;
  /// The authorities to trust, in place of the system's.
  std::string authorities_file;
};

}  // namespace sectional
