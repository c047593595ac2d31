#pragma once

#include <span>
#include <string_view>

namespace sectional {

/// A file of the repository that `cmake/Embed.cmake` has compiled in.
struct EmbeddedFile {
  /// Its path inside its folder.
  std::string_view name;
  /// SHA-256, in hexadecimal.
  std::string_view digest;
  std::string_view content;
};

/// The files of `http/dashboard/assets/`.
std::span<const EmbeddedFile> dashboard_files();
/// The files of `http/openapi/parts/`.
std::span<const EmbeddedFile> openapi_files();

}  // namespace sectional
