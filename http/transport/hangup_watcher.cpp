#include "http/transport/hangup_watcher.hpp"

#include <sys/epoll.h>
#include <unistd.h>

#include <system_error>

namespace sectional {

HangupWatcher::HangupWatcher() : epoll_(::epoll_create1(EPOLL_CLOEXEC)) {
  if (epoll_ < 0) throw std::system_error(errno, std::generic_category(), "epoll_create1");
}

HangupWatcher::~HangupWatcher() {
  ::close(epoll_);
}

HangupWatcher::Watch HangupWatcher::watch(int socket, std::function<void()> action) {
  epoll_event event{EPOLLRDHUP | EPOLLONESHOT, {.fd = socket}};
  // If the kernel refuses, the hangup still shows at the next write.
  if (::epoll_ctl(epoll_, EPOLL_CTL_ADD, socket, &event) != 0) return nullptr;
  actions_[socket] = std::move(action);
  return {this, [this, socket](void* /*watcher*/) {
            ::epoll_ctl(epoll_, EPOLL_CTL_DEL, socket, nullptr);
            actions_.erase(socket);
          }};
}

void HangupWatcher::dispatch() {
  // Take one event at a time, since an action may destroy other watches.
  for (epoll_event event{}; ::epoll_wait(epoll_, &event, 1, 0) == 1;) {
    const int socket = event.data.fd;
    if (const auto entry = actions_.extract(socket)) entry.mapped()();
  }
}

}  // namespace sectional
