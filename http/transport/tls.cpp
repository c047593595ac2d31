#include "http/transport/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <mutex>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace sectional {
namespace {

/// The most plain text that one TLS record holds.
constexpr std::size_t kRecordBytes = 16 * 1024;

std::runtime_error refused(const std::string& setting, const std::string& file) {
  const auto code = ERR_get_error();
  ERR_clear_error();
  const char* reason = ERR_reason_error_string(code);
  const auto cause = ERR_SYSTEM_ERROR(code) ? std::generic_category().message(ERR_GET_REASON(code))
                                            : std::string(reason != nullptr ? reason : "it is not usable");
  return std::runtime_error("Cannot use ssl/" + setting + " \"" + file + "\": " + cause + ".");
}

using Context = std::shared_ptr<SSL_CTX>;

void ask_for_client_certificates(SSL_CTX* context, const TlsOptions& options) {
  const auto& file = options.client_authorities_file;
  if (SSL_CTX_load_verify_file(context, file.c_str()) != 1) throw refused("cacert_file", file);
  SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(file.c_str()));
  SSL_CTX_set_verify(
      context, SSL_VERIFY_PEER | (options.requires_client_certificate ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0), nullptr);
  // Without a session id context, OpenSSL fails every client that resumes a session.
  constexpr std::array<unsigned char, 1> kSessionName{1};
  SSL_CTX_set_session_id_context(context, kSessionName.data(), kSessionName.size());
}

Context load(const TlsOptions& options) {
  const auto& certificate_file = options.certificate_file;
  const auto& key_file = options.key_file;
  auto password = options.password;
  ERR_clear_error();
  Context owner(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  auto* context = owner.get();
  if (context == nullptr) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_default_passwd_cb_userdata(context, password.data());
  if (SSL_CTX_use_certificate_chain_file(context, certificate_file.c_str()) != 1) {
    throw refused("cert_file", certificate_file);
  }
  if (SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    throw refused("key_file", key_file);
  }
  SSL_CTX_set_default_passwd_cb_userdata(context, nullptr);
  if (!options.client_authorities_file.empty()) ask_for_client_certificates(context, options);
  return owner;
}

/// A stamp that changes when the file is modified, or when a symbolic link to it is pointed elsewhere.
auto version_of(const std::string& file) {
  std::error_code ignored;
  return std::pair(std::filesystem::last_write_time(file, ignored), std::filesystem::file_size(file, ignored));
}

}  // namespace

struct TlsIdentity::State {
  using Versions = std::array<decltype(version_of("")), 3>;

  Versions versions() const {
    return {version_of(options.certificate_file), version_of(options.key_file),
            version_of(options.client_authorities_file)};
  }

  const TlsOptions options;
  std::mutex mutex;
  /// The versions of the files at the last attempt to load them, whether it succeeded or not.
  Versions tried = versions();
  Context context = load(options);
};

TlsIdentity::TlsIdentity(TlsOptions options) : state_(new State{std::move(options)}) {}

// The files are checked for each new connection, which costs little beside the handshake that follows.
Context TlsIdentity::context() const {
  auto& state = *state_;
  const std::lock_guard lock(state.mutex);
  if (const auto versions = state.versions(); std::exchange(state.tried, versions) != versions) {
    try {
      state.context = load(state.options);
      spdlog::info("read a new TLS certificate");
    } catch (const std::runtime_error& error) {
      spdlog::warn("the old TLS certificate stays in use. {}", error.what());
    }
  }
  return state.context;
}

TlsTransport::TlsTransport(const TlsIdentity& identity, Transport& socket)
    : socket_(socket), peer_{socket.peer().address, true}, session_(SSL_new(identity.context().get()), SSL_free) {
  if (!session_) throw std::bad_alloc();
  SSL_set_bio(session_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_accept_state(session_.get());
}

Task<bool> TlsTransport::flush() {
  auto* output = SSL_get_wbio(session_.get());
  char* data = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(output, &data));
  if (size == 0) co_return true;
  const bool sent = co_await socket_.write({data, size});
  BIO_reset(output);
  co_return sent;
}

Task<std::size_t> TlsTransport::read(std::span<char> into) {
  while (true) {
    std::size_t size = 0;
    ERR_clear_error();
    const int result = SSL_read_ex(session_.get(), into.data(), into.size(), &size);
    const bool needs_input = SSL_get_error(session_.get(), result) == SSL_ERROR_WANT_READ;
    const bool sent = co_await flush();
    if (!sent) co_return 0;
    if (!needs_input) co_return size;
    // The caller's buffer is free until there is plain text to put in it.
    const auto received = co_await socket_.read(into);
    if (received == 0 || BIO_write_ex(SSL_get_rbio(session_.get()), into.data(), received, &size) != 1) co_return 0;
  }
}

Task<bool> TlsTransport::write(std::string_view first, std::string_view second, std::string_view third) {
  std::array parts{first, second, third};
  std::string record;
  while (true) {
    record.clear();
    for (auto& part : parts) {
      const auto taken = std::min(part.size(), kRecordBytes - record.size());
      record += part.substr(0, taken);
      part.remove_prefix(taken);
    }
    if (record.empty()) co_return true;
    std::size_t written = 0;
    if (SSL_write_ex(session_.get(), record.data(), record.size(), &written) != 1) co_return false;
    const bool sent = co_await flush();
    if (!sent) co_return false;
  }
}

Task<void> TlsTransport::close() {
  if (resets_) co_return;
  if (SSL_is_init_finished(session_.get()) == 1) SSL_shutdown(session_.get());
  ERR_clear_error();
  co_await flush();
}

}  // namespace sectional
