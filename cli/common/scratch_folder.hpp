#pragma once

#include <csignal>
#include <filesystem>
#include <optional>
#include <thread>

#include "cli/common/temporary_folder.hpp"

namespace sectional {

/// A temporary folder that is also removed when the command is interrupted. The main thread makes it, before it starts
/// other threads.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return folder_->path(); }

 private:
  void await_signal(const std::stop_token& stop) const;

  std::optional<TemporaryFolder> folder_{std::in_place};
  sigset_t signals_{};
  std::jthread watcher_;
};

}  // namespace sectional
