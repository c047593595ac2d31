#include "net/local_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <system_error>

#include "base/crypto/crypto.hpp"
#include "base/error.hpp"

namespace sectional {
namespace {

constexpr int kBacklog = 16;

int listen_on(const std::string& name) {
  sockaddr_un address{AF_UNIX};
  const auto copied = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + copied);
  const int socket = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (socket >= 0 && ::bind(socket, reinterpret_cast<sockaddr*>(&address), size) == 0 &&
      ::listen(socket, kBacklog) == 0) {
    return socket;
  }
  const auto reason = std::generic_category().message(errno);
  if (socket >= 0) ::close(socket);
  throw Error::unavailable("Cannot open a socket to this server: " + reason);
}

bool is_from(pid_t process, int connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == process;
}

}  // namespace

LocalSocket::LocalSocket() : name_("sectional-" + random_uuid()), socket_(listen_on(name_)) {}

LocalSocket::~LocalSocket() {
  ::close(socket_);
}

void LocalSocket::accept_from(pid_t process, const std::function<void(int socket)>& take) const {
  for (int tries = 0; tries <= kBacklog; ++tries) {
    const int connection = ::accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC);
    if (connection < 0) return;
    if (is_from(process, connection)) {
      take(connection);
    } else {
      ::close(connection);
    }
  }
}

}  // namespace sectional
