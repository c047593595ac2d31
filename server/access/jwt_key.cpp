#include "server/access/jwt_key.hpp"

#include <jwt/algorithm.hpp>
#include <openssl/err.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/crypto/crypto.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostVerified = 4096;

/// cpp-jwt's own check compares the two signatures in a time that tells how much of them agrees.
template <Digest kDigest>
jwt::verify_result_t verify_hmac(jwt::string_view key, jwt::string_view message, jwt::string_view signature) {
  return {secrets_equal(hmac(kDigest, key, message), from_base64(signature).value_or("")), {}};
}

struct Algorithm {
  std::string_view name;
  std::string_view family;
  jwt::verify_func_t verify;
};

constexpr auto kAlgorithms = std::to_array<Algorithm>({
    {"HS256", "hmac", verify_hmac<Digest::sha256>},
    {"HS384", "hmac", verify_hmac<Digest::sha384>},
    {"HS512", "hmac", verify_hmac<Digest::sha512>},
    {"RS256", "rsa", jwt::PEMSign<jwt::algo::RS256>::verify},
    {"RS384", "rsa", jwt::PEMSign<jwt::algo::RS384>::verify},
    {"RS512", "rsa", jwt::PEMSign<jwt::algo::RS512>::verify},
    {"ES256", "ec", jwt::PEMSign<jwt::algo::ES256>::verify},
    {"ES384", "ec", jwt::PEMSign<jwt::algo::ES384>::verify},
    {"ES512", "ec", jwt::PEMSign<jwt::algo::ES512>::verify},
});

bool is_public_key(const std::string& pem, const std::string& type) {
  const jwt::BIO_uptr input(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), jwt::bio_deletor);
  // Without a callback, an encrypted key would make OpenSSL ask for its password on the terminal.
  const auto no_password = [](char* /*into*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; };
  const jwt::EC_PKEY_uptr key(PEM_read_bio_PUBKEY(input.get(), nullptr, no_password, nullptr), jwt::ev_pkey_deletor);
  ERR_clear_error();
  return key && EVP_PKEY_is_a(key.get(), type.c_str()) == 1;
}

}  // namespace

JwtKey::JwtKey(std::string_view family, std::string_view text) : key_(text) {
  if (family == "hmac") {
    key_ = from_base64(text).value_or("");
    if (key_.empty()) throw std::invalid_argument("must be a secret in Base64");
    return;
  }
  if (family != "rsa" && family != "ec") throw std::invalid_argument("must be named hmac:ID, rsa:ID or ec:ID");
  for (auto at = key_.find("\\n"); at != std::string::npos; at = key_.find("\\n", at)) key_.replace(at, 2, "\n");
  const std::string type = family == "rsa" ? "RSA" : "EC";
  if (!is_public_key(key_, type)) throw std::invalid_argument("must be an " + type + " public key in PEM");
}

std::string_view JwtKey::family_for(std::string_view algorithm) {
  const auto* found = std::ranges::find(kAlgorithms, algorithm, &Algorithm::name);
  return found == kAlgorithms.end() ? "" : found->family;
}

bool JwtKey::verifies(std::string_view algorithm, std::string_view message, std::string_view signature) const {
  // cpp-jwt's decoder does not refuse characters outside Base64.
  if (!from_base64(signature)) return false;
  auto digest = sha256({message, ".", signature});
  std::unique_lock lock(mutex_);
  if (verified_.contains(digest)) return true;
  lock.unlock();
  const bool is_right =
      std::ranges::find(kAlgorithms, algorithm, &Algorithm::name)->verify(key_, message, signature).first;
  ERR_clear_error();
  if (!is_right) return false;
  lock.lock();
  if (verified_.size() == kMostVerified) verified_.clear();
  verified_.insert(std::move(digest));
  return true;
}

}  // namespace sectional
