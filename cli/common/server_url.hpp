#pragma once

#include <string>

namespace sectional {

/// The arguments that say how a command reaches its server. An empty one was not given.
struct ServerUrl {
  /// The URL. If it is empty, `SECTIONAL_URL` is used.
  std::string text;
  /// The file with the password, for a URL that names only a user. If it is empty, `SECTIONAL_PASSWORD` is used.
  std::string password_file;
  /// The file of the certificate authorities to trust, in place of the system's.
  std::string ca_file;
};

}  // namespace sectional
