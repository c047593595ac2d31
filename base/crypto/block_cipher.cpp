#include "base/crypto/block_cipher.hpp"

#include <openssl/evp.h>

#include <memory>
#include <stdexcept>

namespace sectional {
namespace {

std::string transform(std::string_view key, std::string_view block, bool encrypts) {
  static const EVP_CIPHER* const cipher = EVP_CIPHER_fetch(nullptr, "AES-128-ECB", nullptr);
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context(EVP_CIPHER_CTX_new(),
                                                                                EVP_CIPHER_CTX_free);
  const auto bytes_of = [](std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); };
  std::string out(kCipherBlockBytes, '\0');
  int written = 0;
  const bool is_done = key.size() == kCipherBlockBytes && block.size() == kCipherBlockBytes &&
                       EVP_CipherInit_ex2(context.get(), cipher, bytes_of(key), nullptr, encrypts, nullptr) == 1 &&
                       EVP_CIPHER_CTX_set_padding(context.get(), 0) == 1 &&
                       EVP_CipherUpdate(context.get(), reinterpret_cast<unsigned char*>(out.data()), &written,
                                        bytes_of(block), kCipherBlockBytes) == 1;
  if (!is_done) throw std::runtime_error("OpenSSL cannot run AES on this block.");
  return out;
}

}  // namespace

std::string encrypt_block(std::string_view key, std::string_view block) {
  return transform(key, block, true);
}

std::string decrypt_block(std::string_view key, std::string_view block) {
  return transform(key, block, false);
}

}  // namespace sectional
