#include "base/crypto/sealing.hpp"

#include <openssl/evp.h>

#include <memory>
#include <stdexcept>

#include "base/crypto/crypto.hpp"

namespace sectional {
namespace {

constexpr std::size_t kKeyBytes = 32;
constexpr std::size_t kNonceBytes = 12;
constexpr std::size_t kTagBytes = 16;

/// Encrypts `text` and sets `tag`, or decrypts it and checks `tag`.
std::optional<std::string> transform(std::string_view key, std::string_view nonce, std::string_view label,
                                     std::string_view text, std::string& tag, bool encrypts) {
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> owner(EVP_CIPHER_CTX_new(),
                                                                              EVP_CIPHER_CTX_free);
  auto* context = owner.get();
  const auto bytes_of = [](std::string_view part) { return reinterpret_cast<const unsigned char*>(part.data()); };
  std::string out(text.size(), '\0');
  auto* into = reinterpret_cast<unsigned char*>(out.data());
  int written = 0;
  const bool is_done =
      key.size() == kKeyBytes &&
      EVP_CipherInit_ex2(context, EVP_aes_256_gcm(), bytes_of(key), bytes_of(nonce), encrypts, nullptr) == 1 &&
      EVP_CipherUpdate(context, nullptr, &written, bytes_of(label), static_cast<int>(label.size())) == 1 &&
      EVP_CipherUpdate(context, into, &written, bytes_of(text), static_cast<int>(text.size())) == 1 &&
      (encrypts || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, kTagBytes, tag.data()) == 1) &&
      EVP_CipherFinal_ex(context, into, &written) == 1 &&
      (!encrypts || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, kTagBytes, tag.data()) == 1);
  return is_done ? std::optional(std::move(out)) : std::nullopt;
}

}  // namespace

std::string seal(std::string_view key, std::string_view label, std::string_view plain) {
  const auto nonce = random_bytes(kNonceBytes);
  std::string tag(kTagBytes, '\0');
  const auto encrypted = transform(key, nonce, label, plain, tag, true);
  if (!encrypted) throw std::runtime_error("OpenSSL cannot run AES-GCM.");
  return nonce + tag + *encrypted;
}

std::optional<std::string> unseal(std::string_view key, std::string_view label, std::string_view sealed) {
  if (sealed.size() < kNonceBytes + kTagBytes) return std::nullopt;
  std::string tag(sealed.substr(kNonceBytes, kTagBytes));
  return transform(key, sealed.substr(0, kNonceBytes), label, sealed.substr(kNonceBytes + kTagBytes), tag, false);
}

}  // namespace sectional
