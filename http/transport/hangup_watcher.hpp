#pragma once

#include <functional>
#include <map>
#include <memory>

namespace sectional {

/// Detects that a socket's peer has stopped sending, without reading from it, so unread input cannot hide a hangup.
/// Asio has no such wait, so this is a separate epoll set for an event loop to wait on. Only one thread may use it.
class HangupWatcher {
 public:
  /// Keeps a socket watched while it lives. Destroy it before closing the socket.
  using Watch = std::shared_ptr<void>;

  HangupWatcher();
  ~HangupWatcher();
  HangupWatcher(const HangupWatcher&) = delete;
  HangupWatcher& operator=(const HangupWatcher&) = delete;

  /// The epoll descriptor, which is readable when `dispatch` has something to do.
  int descriptor() const { return epoll_; }
  /// `action` runs at most once, in `dispatch`. A socket has one watch at a time.
  [[nodiscard]] Watch watch(int socket, std::function<void()> action);
  void dispatch();

 private:
  const int epoll_;
  std::map<int, std::function<void()>> actions_;
};

}  // namespace sectional
