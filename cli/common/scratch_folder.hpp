#pragma once

#include <csignal>
#include <filesystem>
#include <thread>

namespace sectional {

/// A folder under `TMPDIR` that only its owner can read. It is removed with its files, also when the command is
/// interrupted. The main thread makes it, before it starts other threads.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  void await_signal(const std::stop_token& stop) const;

  std::filesystem::path path_;
  sigset_t signals_{};
  std::jthread watcher_;
};

}  // namespace sectional
