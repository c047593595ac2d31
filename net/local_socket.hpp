#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

namespace sectional {

/// A listening Unix socket through which libcurl reaches this process, from it or from a child. libcurl 7.88 insists on
/// connecting its sockets itself, so it cannot be given one end of a pair.
class LocalSocket {
 public:
  /// Throws `service_unavailable`.
  LocalSocket();
  ~LocalSocket();
  LocalSocket(const LocalSocket&) = delete;
  LocalSocket& operator=(const LocalSocket&) = delete;

  /// The socket's name in Linux's abstract namespace.
  const std::string& name() const { return name_; }
  /// Passes `take` each waiting connection that the process has made, and closes any others. It does not block.
  void accept_from(pid_t process, const std::function<void(int socket)>& take) const;

 private:
  const std::string name_;
  const int socket_;
};

}  // namespace sectional
