#include "cli/common/scratch_folder.hpp"

#include <cstdlib>

namespace sectional {

ScratchFolder::ScratchFolder() {
  sigemptyset(&signals_);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) {
    // One that is ignored, as under nohup, stays so.
    struct sigaction action{};
    if (::sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) sigaddset(&signals_, number);
  }
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  watcher_ = std::jthread([this](const std::stop_token& stop) { await_signal(stop); });
}

ScratchFolder::~ScratchFolder() {
  watcher_.request_stop();
  watcher_.join();
  folder_.reset();
  pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
}

void ScratchFolder::await_signal(const std::stop_token& stop) const {
  constexpr timespec kPatience{0, 20'000'000};
  while (!stop.stop_requested()) {
    const int number = sigtimedwait(&signals_, nullptr, &kPatience);
    if (number < 0) continue;
    // Other threads may still add files, but not under the new name.
    const auto doomed = path().string() + ".old";
    std::error_code ignored;
    std::filesystem::rename(path(), doomed, ignored);
    std::filesystem::remove_all(doomed, ignored);
    std::_Exit(128 + number);
  }
}

}  // namespace sectional
