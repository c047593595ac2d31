#pragma once

#include <functional>
#include <map>
#include <memory>

namespace sectional {

/// Tells when the peers of some sockets stop sending, without reading from them, so unread input hides nothing.
/// Asio has no such wait: this is an epoll set of its own, for an event loop to wait on. One thread uses it.
class HangupWatcher {
 public:
  /// Destroy it before closing its socket.
  using Watch = std::shared_ptr<void>;

  HangupWatcher();
  ~HangupWatcher();
  HangupWatcher(const HangupWatcher&) = delete;
  HangupWatcher& operator=(const HangupWatcher&) = delete;

  /// It is readable when `dispatch` has something to do.
  int descriptor() const { return epoll_; }
  /// `action` runs at most once, in `dispatch`. A socket has one watch at a time.
  [[nodiscard]] Watch watch(int socket, std::function<void()> action);
  void dispatch();

 private:
  const int epoll_;
  std::map<int, std::function<void()>> actions_;
};

}  // namespace sectional
