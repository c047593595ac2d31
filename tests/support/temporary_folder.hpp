#pragma once

#include <filesystem>

#include "base/crypto/crypto.hpp"

namespace sectional {

struct TemporaryFolder {
  TemporaryFolder() { std::filesystem::create_directories(path); }
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  const std::filesystem::path path = std::filesystem::temp_directory_path() / ("sectional-" + random_uuid());
};

}  // namespace sectional
