#include "base/crypto/crypto.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <memory>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

const char* digest_name(Digest digest) {
  constexpr std::array kNames{"MD5", "SHA1", "SHA224", "SHA256", "SHA384", "SHA512"};
  return kNames.at(static_cast<std::size_t>(digest));
}

void expect(bool ok) {
  if (!ok) throw Error::internal("crypto_error", "OpenSSL refused an operation.");
}

unsigned char* bytes_of(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

/// One algorithm's context, kept for a thread because looking the algorithm up costs more than a short digest.
class Digester {
 public:
  explicit Digester(const EVP_MD* algorithm) { expect(EVP_DigestInit_ex2(context_.get(), algorithm, nullptr) == 1); }

  std::string digest(std::initializer_list<std::string_view> parts) {
    expect(EVP_DigestInit_ex2(context_.get(), nullptr, nullptr) == 1);
    for (const auto part : parts) update(part);
    return finish();
  }

  void update(std::string_view bytes) { expect(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1); }

  std::string finish() {
    std::string out(static_cast<std::size_t>(EVP_MD_CTX_get_size(context_.get())), '\0');
    expect(EVP_DigestFinal_ex(context_.get(), bytes_of(out), nullptr) == 1);
    return out;
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

/// An HMAC context for one digest, kept for a thread so that the algorithm is looked up only once.
class Signer {
 public:
  explicit Signer(Digest digest) {
    const std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> algorithm(EVP_MAC_fetch(nullptr, "HMAC", nullptr),
                                                                      EVP_MAC_free);
    context_.reset(EVP_MAC_CTX_new(algorithm.get()));
    std::string name = digest_name(digest);
    const std::array parameters{OSSL_PARAM_construct_utf8_string("digest", name.data(), 0), OSSL_PARAM_construct_end()};
    expect(context_ && EVP_MAC_CTX_set_params(context_.get(), parameters.data()) == 1);
  }

  std::string sign(std::string_view key, std::string_view message) {
    // Given a null key, OpenSSL would reuse the previous key.
    const auto* key_bytes = reinterpret_cast<const unsigned char*>(key.empty() ? "" : key.data());
    expect(EVP_MAC_init(context_.get(), key_bytes, key.size(), nullptr) == 1);
    expect(EVP_MAC_update(context_.get(), reinterpret_cast<const unsigned char*>(message.data()), message.size()) == 1);
    std::string out(EVP_MAC_CTX_get_mac_size(context_.get()), '\0');
    std::size_t size = 0;
    expect(EVP_MAC_final(context_.get(), bytes_of(out), &size, out.size()) == 1);
    return out;
  }

 private:
  std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> context_{nullptr, EVP_MAC_CTX_free};
};

}  // namespace

std::string md5(std::initializer_list<std::string_view> parts) {
  thread_local Digester digester(EVP_md5());
  return digester.digest(parts);
}

std::string sha256(std::initializer_list<std::string_view> parts) {
  thread_local Digester digester(EVP_sha256());
  return digester.digest(parts);
}

std::string sha1(std::initializer_list<std::string_view> parts) {
  thread_local Digester digester(EVP_sha1());
  return digester.digest(parts);
}

std::string hmac(Digest digest, std::string_view key, std::string_view message) {
  thread_local std::map<Digest, Signer> signers;
  return signers.try_emplace(digest, digest).first->second.sign(key, message);
}

std::string pbkdf2(Digest digest, std::string_view password, std::string_view salt, int iterations) {
  const auto* algorithm = EVP_get_digestbyname(digest_name(digest));
  std::string out(static_cast<std::size_t>(EVP_MD_get_size(algorithm)), '\0');
  expect(PKCS5_PBKDF2_HMAC(password.data(), static_cast<int>(password.size()),
                           reinterpret_cast<const unsigned char*>(salt.data()), static_cast<int>(salt.size()),
                           iterations, algorithm, static_cast<int>(out.size()), bytes_of(out)) == 1);
  return out;
}

struct DigestStream::State {
  Digester digester;
};

DigestStream::DigestStream(Digest digest)
    : state_(std::make_unique<State>(Digester(EVP_get_digestbyname(digest_name(digest))))) {}

DigestStream::~DigestStream() = default;

void DigestStream::update(std::string_view bytes) {
  state_->digester.update(bytes);
}

std::string DigestStream::finish() {
  return state_->digester.finish();
}

std::string random_bytes(std::size_t count) {
  std::string out(count, '\0');
  expect(RAND_bytes(bytes_of(out), static_cast<int>(count)) == 1);
  return out;
}

std::string random_uuid() {
  return to_hex(random_bytes(16));
}

std::string sequential_uuid() {
  constexpr std::size_t kCountBytes = 3;
  thread_local std::string prefix;
  thread_local std::uint64_t count = 0;
  if (count % (1 << 8 * kCountBytes) == 0) prefix = random_bytes(16 - kCountBytes);
  std::string counted;
  put_fixed64(counted, count++);
  return to_hex(prefix + counted.substr(counted.size() - kCountBytes));
}

std::string time_ordered_uuid() {
  constexpr std::size_t kTimeBytes = 7;
  static std::atomic<std::int64_t> last = 0;
  const std::int64_t now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  auto before = last.load();
  while (!last.compare_exchange_weak(before, std::max(now, before + 1))) {
  }
  std::string time;
  put_fixed64(time, static_cast<std::uint64_t>(std::max(now, before + 1)));
  return to_hex(time.substr(time.size() - kTimeBytes) + random_bytes(16 - kTimeBytes));
}

bool secrets_equal(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace sectional
