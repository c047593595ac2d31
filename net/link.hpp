#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
#include <netinet/tcp.h>

#include <array>
#include <functional>
#include <memory>

#include "base/bytes.hpp"

namespace sectional {

/// One TLS connection of `Peers`, used only by one network thread. A frame is its body's length and a request number,
/// each a fixed64, and then the body.
class Link : public std::enable_shared_from_this<Link> {
 public:
  using Stream = boost::asio::ssl::stream<boost::asio::ip::tcp::socket>;
  using OnFrame = std::function<void(std::uint64_t number, std::string body)>;

  Link(boost::asio::ip::tcp::socket socket, boost::asio::ssl::context& tls) : stream_(std::move(socket), tls) {}

  /// Set both callbacks before `open`. `close` releases them.
  OnFrame on_frame;
  std::function<void()> on_close;

  auto& socket() { return stream_.next_layer(); }
  bool is_open() const { return is_open_; }
  std::size_t backlog() const { return queued_.size(); }

  /// Starts the TLS handshake, and then reading and writing. The socket must be connected.
  void open(Stream::handshake_type side) {
    // The connection breaks if the peer stops reading, or disappears without closing it.
    constexpr int kSilenceMs = 10'000;
    constexpr int kOn = 1;
    ::setsockopt(socket().native_handle(), IPPROTO_TCP, TCP_USER_TIMEOUT, &kSilenceMs, sizeof kSilenceMs);
    ::setsockopt(socket().native_handle(), IPPROTO_TCP, TCP_NODELAY, &kOn, sizeof kOn);
    ::setsockopt(socket().native_handle(), SOL_SOCKET, SO_KEEPALIVE, &kOn, sizeof kOn);
    // Without verification, a server with any certificate would be accepted in place of one that has the shared key.
    if (side == Stream::client) stream_.set_verify_mode(boost::asio::ssl::verify_peer);
    stream_.async_handshake(side, [self = shared_from_this()](boost::system::error_code error) {
      if (error) return self->close();
      self->is_open_ = true;
      self->read();
      self->write();
    });
  }

  void send(std::uint64_t number, std::string_view body) {
    put_fixed64(queued_, body.size());
    put_fixed64(queued_, number);
    queued_ += body;
    if (!std::exchange(is_flush_due_, true)) flush_soon(kMostDeferrals);
  }

  void close() {
    const auto self = shared_from_this();
    boost::system::error_code ignored;
    socket().close(ignored);
    if (const auto notify = std::exchange(on_close, nullptr)) notify();
    on_frame = nullptr;
  }

 private:
  static constexpr std::size_t kHeadBytes = 16;
  static constexpr std::size_t kRecordBytes = 16 << 10;
  static constexpr int kLeastDeferrals = 2;
  static constexpr int kMostDeferrals = 8;
  static constexpr std::size_t kMostIdleBytes = 1 << 20;

  static void empty(std::string& buffer) {
    buffer.clear();
    if (buffer.capacity() > kMostIdleBytes) buffer.shrink_to_fit();
  }

  /// Writes once a turn of the thread's other work has added no frame, so that frames share TLS records and system
  /// calls. A request takes a few turns to become a frame, so the first turns always pass. On an idle thread they are
  /// empty.
  void flush_soon(int deferrals) {
    boost::asio::post(stream_.get_executor(), [self = shared_from_this(), size = queued_.size(), deferrals] {
      const auto queued = self->queued_.size();
      const bool may_grow = queued > size || deferrals > kMostDeferrals - kLeastDeferrals;
      if (deferrals > 0 && may_grow && queued < kRecordBytes) return self->flush_soon(deferrals - 1);
      self->is_flush_due_ = false;
      self->write();
    });
  }

  void read() {
    stream_.async_read_some(boost::asio::buffer(buffer_),
                            [self = shared_from_this()](boost::system::error_code error, std::size_t size) {
                              if (error || !self->on_frame) return self->close();
                              self->received_.append(self->buffer_.data(), size);
                              self->take_frames();
                              self->read();
                            });
  }

  void take_frames() {
    std::string_view rest = received_;
    while (rest.size() >= kHeadBytes && on_frame) {
      ByteReader frame(rest);
      const auto size = frame.fixed64();
      const auto number = frame.fixed64();
      if (frame.rest().size() < size) break;
      on_frame(number, std::string(frame.bytes(size)));
      rest = frame.rest();
    }
    received_.erase(0, received_.size() - rest.size());
    if (received_.empty()) empty(received_);
  }

  void write() {
    if (!is_open_ || !sending_.empty() || queued_.empty()) return;
    sending_.swap(queued_);
    boost::asio::async_write(stream_, boost::asio::buffer(sending_),
                             [self = shared_from_this()](boost::system::error_code error, std::size_t /*size*/) {
                               if (error) return self->close();
                               empty(self->sending_);
                               self->write();
                             });
  }

  Stream stream_;
  bool is_open_ = false;
  bool is_flush_due_ = false;
  std::array<char, kRecordBytes> buffer_{};
  std::string received_;
  std::string queued_;
  std::string sending_;
};

}  // namespace sectional
