#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

// Each function hashes the concatenation of its parts, and returns the digest as raw bytes.

namespace sectional {

std::string md5(std::initializer_list<std::string_view> parts);
std::string sha256(std::initializer_list<std::string_view> parts);
/// Only for old password hashes.
std::string sha1(std::initializer_list<std::string_view> parts);

enum class Digest { md5, sha1, sha224, sha256, sha384, sha512 };

std::string hmac(Digest digest, std::string_view key, std::string_view message);
/// Derives a key as long as the digest.
std::string pbkdf2(Digest digest, std::string_view password, std::string_view salt, int iterations);

/// The digest of bytes that come a part at a time.
class DigestStream {
 public:
  explicit DigestStream(Digest digest);
  ~DigestStream();

  void update(std::string_view bytes);
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Bytes from a cryptographically secure generator.
std::string random_bytes(std::size_t count);
/// 32 random hexadecimal digits.
std::string random_uuid();
/// 32 hexadecimal digits for a new document. As in CouchDB, a random prefix is followed by a count, so the documents
/// of a batch keep their order and land side by side in storage.
std::string sequential_uuid();

/// 32 hexadecimal digits that sort by time: 14 of microseconds since 1970, and the rest random. Those of one process
/// rise even if the clock falls.
std::string time_ordered_uuid();

/// Compares in constant time, which reveals only whether the lengths differ.
bool secrets_equal(std::string_view a, std::string_view b);

}  // namespace sectional
