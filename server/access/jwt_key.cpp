#include "server/access/jwt_key.hpp"

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <stdexcept>

#include "base/text.hpp"

namespace sectional {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::shared_ptr<EVP_PKEY> read_public_key(std::string pem) {
  for (auto at = pem.find("\\n"); at != std::string::npos; at = pem.find("\\n", at)) pem.replace(at, 2, "\n");
  const Owned<BIO> input(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_vfree);
  // Without a callback, an encrypted key would make OpenSSL ask for its password on the terminal.
  const auto no_password = [](char* /*into*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; };
  std::shared_ptr<EVP_PKEY> key(PEM_read_bio_PUBKEY(input.get(), nullptr, no_password, nullptr), EVP_PKEY_free);
  ERR_clear_error();
  return key;
}

/// An elliptic-curve signature in the DER form that OpenSSL checks. Empty if its length does not fit the key.
std::string to_der(const EVP_PKEY* key, std::string_view signature) {
  const int half = (EVP_PKEY_get_bits(key) + 7) / 8;
  if (signature.size() != 2 * static_cast<std::size_t>(half)) return {};
  const Owned<ECDSA_SIG> numbers(ECDSA_SIG_new(), ECDSA_SIG_free);
  ECDSA_SIG_set0(numbers.get(), BN_bin2bn(bytes_of(signature), half, nullptr),
                 BN_bin2bn(bytes_of(signature) + half, half, nullptr));
  std::string der(static_cast<std::size_t>(i2d_ECDSA_SIG(numbers.get(), nullptr)), '\0');
  auto* out = reinterpret_cast<unsigned char*>(der.data());
  i2d_ECDSA_SIG(numbers.get(), &out);
  return der;
}

}  // namespace

JwtKey::JwtKey(std::string_view family, std::string_view text) {
  if (family == "hmac") {
    secret_ = from_base64(text).value_or("");
    if (secret_.empty()) throw std::invalid_argument("must be a secret in Base64");
    return;
  }
  if (family != "rsa" && family != "ec") throw std::invalid_argument("must be named hmac:ID, rsa:ID or ec:ID");
  const std::string type = family == "rsa" ? "RSA" : "EC";
  public_key_ = read_public_key(std::string(text));
  if (!public_key_ || EVP_PKEY_is_a(public_key_.get(), type.c_str()) != 1) {
    throw std::invalid_argument("must be an " + type + " public key in PEM");
  }
}

bool JwtKey::verifies(Digest digest, std::string_view message, std::string_view signature) const {
  if (!public_key_) return secrets_equal(hmac(digest, secret_, message), signature);
  auto* key = public_key_.get();
  const auto encoded = EVP_PKEY_is_a(key, "EC") == 1 ? to_der(key, signature) : std::string(signature);
  const Owned<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const bool right =
      EVP_DigestVerifyInit_ex(context.get(), nullptr, digest_name(digest), nullptr, nullptr, key, nullptr) == 1 &&
      EVP_DigestVerify(context.get(), bytes_of(encoded), encoded.size(), bytes_of(message), message.size()) == 1;
  ERR_clear_error();
  return right;
}

}  // namespace sectional
