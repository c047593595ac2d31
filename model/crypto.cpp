#include "model/crypto.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <memory>

#include "model/bytes.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace sectional {
namespace {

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

std::string pbkdf2(const EVP_MD* algorithm, std::string_view password, std::string_view salt, int iterations) {
  std::string out(static_cast<std::size_t>(EVP_MD_get_size(algorithm)), '\0');
  expect(PKCS5_PBKDF2_HMAC(password.data(), static_cast<int>(password.size()),
                           reinterpret_cast<const unsigned char*>(salt.data()), static_cast<int>(salt.size()),
                           iterations, algorithm, static_cast<int>(out.size()), bytes_of(out)) == 1);
  return out;
}

}  // namespace

std::string md5(std::initializer_list<std::string_view> parts) {
  thread_local Digester digester(EVP_md5());
  return digester.digest(parts);
}

std::string sha256(std::initializer_list<std::string_view> parts) {
  thread_local Digester digester(EVP_sha256());
  return digester.digest(parts);
}

std::string pbkdf2_sha256(std::string_view password, std::string_view salt, int iterations) {
  return pbkdf2(EVP_sha256(), password, salt, iterations);
}

std::string pbkdf2_sha1(std::string_view password, std::string_view salt, int iterations) {
  return pbkdf2(EVP_sha1(), password, salt, iterations);
}

struct Md5Stream::State {
  Digester digester{EVP_md5()};
};

Md5Stream::Md5Stream() : state_(std::make_unique<State>()) {}

Md5Stream::~Md5Stream() = default;

void Md5Stream::update(std::string_view bytes) {
  state_->digester.update(bytes);
}

std::string Md5Stream::finish() {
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

bool secrets_equal(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace sectional
