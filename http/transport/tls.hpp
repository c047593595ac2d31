#pragma once

#include <memory>
#include <string>

#include "http/transport/transport.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace sectional {

/// The settings of the `[ssl]` section. The files are PEM.
struct TlsOptions {
  /// The server's certificate, optionally followed by its chain.
  std::string certificate_file;
  std::string key_file;
  /// The key's password, if the key is encrypted.
  std::string password;
  /// If not empty, a client's certificate must come from one of these authorities.
  std::string client_authorities_file;
  bool requires_client_certificate = false;
};

/// The server's certificate and key, for TLS 1.2 and later. When their files change, new connections get the new
/// ones, as soon as those make a usable pair. Any thread may use it.
class TlsIdentity {
 public:
  /// Throws `std::runtime_error` with a message for the operator.
  explicit TlsIdentity(TlsOptions options);

 private:
  friend class TlsTransport;
  struct State;

  std::shared_ptr<ssl_ctx_st> context() const;

  std::shared_ptr<State> state_;
};

/// The server's side of TLS over another transport. The first read does the handshake.
class TlsTransport final : public Transport {
 public:
  TlsTransport(const TlsIdentity& identity, Transport& socket);

  Executor& executor() override { return socket_.executor(); }
  const Peer& peer() const override { return peer_; }
  Task<std::size_t> read(std::span<char> into) override;
  Task<bool> write(std::string_view first, std::string_view second, std::string_view third) override;
  void finish_writing() override { socket_.finish_writing(); }
  void reset_on_close(bool on) override { socket_.reset_on_close(resets_ = on); }
  std::shared_ptr<void> on_hangup(std::function<void()> action) override {
    return socket_.on_hangup(std::move(action));
  }

  /// Tells the peer that the data ends here on purpose, unless `reset_on_close` is on.
  Task<void> close();

 private:
  /// Sends the bytes that OpenSSL has buffered. False if the connection has ended.
  Task<bool> flush();

  Transport& socket_;
  Peer peer_;
  bool resets_ = false;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> session_;
};

}  // namespace sectional
