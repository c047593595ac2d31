#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

// Each digest is of its parts run together, and comes back as raw bytes.

namespace sectional {

std::string md5(std::initializer_list<std::string_view> parts);
std::string sha256(std::initializer_list<std::string_view> parts);
std::string pbkdf2_sha256(std::string_view password, std::string_view salt, int iterations);
/// The scheme of CouchDB's `-pbkdf2-` hashes.
std::string pbkdf2_sha1(std::string_view password, std::string_view salt, int iterations);

/// The MD5 of bytes that come a part at a time.
class Md5Stream {
 public:
  Md5Stream();
  ~Md5Stream();

  void update(std::string_view bytes);
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// From the system's secure generator.
std::string random_bytes(std::size_t count);
/// 32 random hexadecimal digits.
std::string random_uuid();
/// 32 hexadecimal digits for a new document. As in CouchDB, a random prefix is followed by a count, so the documents
/// of a batch keep their order and land side by side in storage.
std::string sequential_uuid();

/// Takes the same time wherever two secrets of one length differ.
bool secrets_equal(std::string_view a, std::string_view b);

}  // namespace sectional
