#include "http/transport/acceptor.hpp"

#include <boost/asio/io_context.hpp>
#include <linux/filter.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <future>
#include <system_error>

#include "http/transport/connection_limit.hpp"

namespace sectional {
namespace {

using boost::asio::ip::tcp;
using namespace std::chrono_literals;

/// How long a stop waits for TCP handshakes that have begun.
constexpr auto kHandshakePeriod = 5ms;
constexpr auto kRoomCheckInterval = 1ms;
/// A failure most likely means that no file descriptor is free, and trying again at once would spin.
constexpr auto kPauseAfterFailure = 100ms;
/// After so many connections, the thread's other work has a turn.
constexpr int kMostAcceptedInTurn = 64;

tcp::endpoint resolve(boost::asio::io_context& context, const std::string& address, std::uint16_t port) {
  return tcp::resolver(context).resolve(address, std::to_string(port)).begin()->endpoint();
}

/// Makes a listening socket drop the first packet of each new connection, so that the client sends it again and is then
/// refused. Closing the socket alone would reset any connection that the kernel has completed a moment before.
void hold_off_new_connections(int socket) {
  constexpr unsigned kFlagsOffset = 13;
  constexpr unsigned kSyn = 2;
  std::array<sock_filter, 4> code{{{BPF_LD | BPF_B | BPF_ABS, 0, 0, kFlagsOffset},
                                   {BPF_JMP | BPF_JSET | BPF_K, 0, 1, kSyn},
                                   {BPF_RET | BPF_K, 0, 0, 0},
                                   {BPF_RET | BPF_K, 0, 0, UINT32_MAX}}};
  const sock_fprog filter{code.size(), code.data()};
  ::setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
}

}  // namespace

Acceptor::Acceptor(NetworkThread& thread, const std::string& address, std::uint16_t port)
    : thread_(thread), socket_(thread.context(), resolve(thread.context(), address, port)) {
  socket_.non_blocking(true);
  // Every accepted socket inherits this.
  socket_.set_option(tcp::no_delay(true));
}

std::string Acceptor::url(std::string_view scheme) const {
  const auto address = endpoint_.address().to_string();
  return fmt::format("{}://{}:{}", scheme, endpoint_.address().is_v6() ? "[" + address + "]" : address,
                     endpoint_.port());
}

void Acceptor::start(const ConnectionLimit& limit, OnConnection on_connection) {
  limit_ = &limit;
  on_connection_ = std::move(on_connection);
  thread_.post([this] { accept_waiting(); });
}

void Acceptor::close() {
  hold_off_new_connections(socket_.native_handle());
  std::this_thread::sleep_for(kHandshakePeriod);
  const auto closed = std::make_shared<std::promise<void>>();
  thread_.post([this, closed] {
    while (accept_one() == Accepted::one) continue;
    socket_.close();
    closed->set_value();
  });
  closed->get_future().wait();
}

Acceptor::Accepted Acceptor::accept_one() {
  if (!limit_->can_accept()) return Accepted::no_room;
  const int descriptor = ::accept4(socket_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC);
  if (descriptor < 0) return errno == EAGAIN || errno == ECONNABORTED ? Accepted::none_waiting : Accepted::failed;
  on_connection_(endpoint_.protocol(), descriptor);
  return Accepted::one;
}

void Acceptor::accept_waiting() {
  if (!socket_.is_open()) return;
  auto last = Accepted::one;
  for (int count = 0; last == Accepted::one && count < kMostAcceptedInTurn; ++count) last = accept_one();
  if (last == Accepted::one || last == Accepted::none_waiting)
    return socket_.async_wait(tcp::acceptor::wait_read, [this](auto /*error*/) { accept_waiting(); });
  if (last == Accepted::failed) spdlog::warn("cannot accept a connection: {}", std::generic_category().message(errno));
  const auto pause = last == Accepted::failed ? kPauseAfterFailure : kRoomCheckInterval;
  retry_ = thread_.at(Clock::now() + pause, [this] { accept_waiting(); });
}

}  // namespace sectional
