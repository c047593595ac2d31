#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <poll.h>

#include <array>
#include <optional>
#include <utility>

#include "http/transport/hangup_watcher.hpp"
#include "http/transport/transport.hpp"

namespace sectional {

// Naming the concrete executor avoids the cost of a type-erased one in every operation.
using Socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, boost::asio::io_context::executor_type>;

/// Awaits an Asio operation that completes with an error code and a size. Gives 0 for an error.
template <class Start>
struct Transfer : std::suspend_always {
  explicit Transfer(Start operation) : start(operation) {}

  void await_suspend(std::coroutine_handle<> awaiter) {
    start([this, awaiter](boost::system::error_code error, std::size_t transferred) {
      size = error ? 0 : transferred;
      awaiter.resume();
    });
  }
  std::size_t await_resume() const { return size; }

  Start start;
  std::size_t size = 0;
};

/// A connection's TCP socket. Only its network thread uses it.
class SocketTransport final : public Transport {
 public:
  SocketTransport(Executor& executor, HangupWatcher& hangups, Socket socket)
      : executor_(executor), hangups_(hangups), socket_(std::move(socket)) {
    socket_.non_blocking(true, ignored_);
    peer_.address = socket_.remote_endpoint(ignored_).address().to_string();
  }

  Executor& executor() override { return executor_; }
  const Peer& peer() const override { return peer_; }

  Task<std::size_t> read(std::span<char> into) override {
    Transfer transfer([&](auto done) { socket_.async_read_some(boost::asio::buffer(into.data(), into.size()), done); });
    waiting_since_ = Clock::now();
    const auto size = co_await transfer;
    waiting_since_.reset();
    progress_.read = true;
    co_return size;
  }

  Task<bool> write(std::string_view first, std::string_view second, std::string_view third) override {
    std::array<boost::asio::const_buffer, 3> parts{boost::asio::buffer(first), boost::asio::buffer(second),
                                                   boost::asio::buffer(third)};
    while (boost::asio::buffer_size(parts) > 0) {
      // The socket nearly always has room, and then no turn through the event loop is needed.
      boost::system::error_code error;
      auto size = socket_.write_some(parts, error);
      if (error == boost::asio::error::would_block) {
        Transfer transfer([&](auto done) { socket_.async_write_some(parts, done); });
        waiting_since_ = Clock::now();
        size = co_await transfer;
        waiting_since_.reset();
      }
      if (size == 0) co_return false;
      progress_.wrote = true;
      for (auto& part : parts) {
        const auto taken = std::min(size, part.size());
        part += taken;
        size -= taken;
      }
    }
    co_return true;
  }

  void finish_writing() override { socket_.shutdown(Socket::shutdown_send, ignored_); }
  void reset_on_close(bool on) override { socket_.set_option(Socket::linger(on, 0), ignored_); }

  std::shared_ptr<void> on_hangup(std::function<void()> action) override {
    watch_ = hangups_.watch(socket_.native_handle(), [this, action = std::move(action)] {
      hung_up_ = true;
      action();
    });
    return {this, [this](void* /*transport*/) { watch_.reset(); }};
  }

  void set_user(std::optional<UserContext> user) { peer_.user = std::move(user); }
  void close() {
    watch_.reset();
    socket_.close(ignored_);
  }
  bool has_input() { return socket_.available(ignored_) > 0; }
  bool has_waited_since(Clock::time_point when) const { return waiting_since_ && *waiting_since_ < when; }

  struct Progress {
    bool read = false;
    bool wrote = false;
  };
  /// Whether the socket has read or written since the last call.
  Progress take_progress() { return std::exchange(progress_, {}); }

  /// Whether the peer has closed at least its sending half, with no read or write in flight that would notice.
  bool peer_has_hung_up() {
    if (waiting_since_) return false;
    if (watch_) return hung_up_;
    pollfd socket{socket_.native_handle(), POLLRDHUP, 0};
    return ::poll(&socket, 1, 0) == 1;
  }

 private:
  Executor& executor_;
  HangupWatcher& hangups_;
  Socket socket_;
  HangupWatcher::Watch watch_;
  Peer peer_;
  boost::system::error_code ignored_;
  std::optional<Clock::time_point> waiting_since_;
  Progress progress_;
  bool hung_up_ = false;
};

}  // namespace sectional
