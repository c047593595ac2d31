#pragma once

#include <memory>
#include <string>

#include "http/transport.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace sectional {

/// The server's certificate and key, for TLS 1.2 and later. When their files change, new connections get the new
/// ones, as soon as those make a usable pair. Any thread may use it.
class TlsIdentity {
 public:
  /// Both files are PEM; the certificate's may go on with its chain. `password` is for an encrypted key.
  /// Throws `std::runtime_error` with a message for the operator.
  TlsIdentity(const std::string& certificate_file, const std::string& key_file, std::string password);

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
  std::shared_ptr<void> on_hangup(std::function<void()> action) override {
    return socket_.on_hangup(std::move(action));
  }

  /// Tells the peer that the data ends here on purpose.
  Task<void> close();

 private:
  /// Sends what OpenSSL has produced.
  Task<bool> flush();

  Transport& socket_;
  Peer peer_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> session_;
};

}  // namespace sectional
