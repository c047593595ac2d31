#pragma once

#include <filesystem>
#include <map>

#include "storage/engine/engine.hpp"

namespace sectional::simulation {

/// The disk under one process's store. Its files are real. A sync takes simulated time, and is only remembered.
class Disk {
 public:
  StoreAccess access();

  /// Cuts each file in `copy`, which is a copy of the store's folder, somewhere after its last synced byte.
  void lose_unsynced(const std::filesystem::path& copy) const;

 private:
  class Files;
  class File;

  /// By the names of the files, without their folder.
  std::map<std::string, std::uint64_t> synced_bytes_;
};

}  // namespace sectional::simulation
