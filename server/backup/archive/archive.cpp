#include "server/backup/archive/archive.hpp"

#include <zstd.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/crypto/sealing.hpp"
#include "base/json/json_parse.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "config/secrets.hpp"

// A file of changes is a fixed64 length, an index of that length, and blocks. The index is a random id, and for each
// block the varints of its first hash, its last hash and its length. A block has, for each change, the varints of its
// position and of its time's distance from the one before, and its sized payload.

namespace sectional::backups {
namespace {

constexpr std::int64_t kArchiveFormat = 1;
constexpr std::size_t kLeastKeyBytes = 16;
constexpr std::size_t kChecksumBytes = 16;
constexpr std::size_t kFileIdBytes = 8;
constexpr std::size_t kLengthBytes = 8;
constexpr std::size_t kLargestMarker = 4096;
constexpr std::uint64_t kLargestIndex = 16 << 20;
constexpr int kCompressionLevel = 1;
/// A file has about this many blocks, so that one partition is a small part of it, unless they would be too small to
/// compress.
constexpr std::size_t kBlocksInFile = 128;
constexpr std::size_t kLeastBlockBytes = 2048;

std::string key_check_of(const std::optional<std::string>& key, const std::string& id) {
  return key ? to_hex(hmac(Digest::sha256, *key, id)) : "";
}

std::string checksum_of(std::string_view label, std::string_view bytes) {
  return sha256({label, bytes}).substr(0, kChecksumBytes);
}

Error damaged(const std::string& path) {
  return Error::corrupt("The backup's file " + path + " is damaged, or is not this backup's.");
}

}  // namespace

std::optional<std::string> Archive::read_key(const std::string& file) {
  if (file.empty()) return std::nullopt;
  const auto secret = secret_from_file(file);
  if (secret.size() < kLeastKeyBytes) {
    throw Error::bad_request("The key in " + file + " has fewer than 16 bytes. `openssl rand -hex 32` makes one.");
  }
  return sha256({"backup key", secret});
}

void Archive::claim(Destination& destination, const std::string& server, const std::optional<std::string>& key) {
  const auto id = random_uuid();
  destination.write_first(kMarker, json_object([&](JsonWriter& json) {
                            json.member("format", kArchiveFormat)
                                .member("server", server)
                                .member("id", id)
                                .member("key_check", key_check_of(key, id));
                          }));
}

bool Archive::is_claimed(Destination& destination) {
  return destination.read(kMarker, 0, kLargestMarker).has_value();
}

Archive::Archive(std::shared_ptr<Destination> destination, std::optional<std::string> key)
    : destination_(std::move(destination)), key_(std::move(key)) {
  auto marker = destination_->read(kMarker, 0, kLargestMarker);
  if (!marker) throw Error::bad_request(std::string("There is no backup there: it has no ") + kMarker + ".");
  marker_ = std::move(*marker);
  std::string text;
  try {
    text = parse_json(marker_, 2);
  } catch (const Error&) {
    throw damaged(kMarker);
  }
  const JsonView json(text);
  server_ = json["server"].string_or("");
  id_ = json["id"].string_or("");
  const auto format = json["format"].as_integer();
  const auto is_uuid = [](const std::string& name) { return !name.empty() && from_hex(name); };
  if (!format || !is_uuid(server_) || !is_uuid(id_) || !json["key_check"].is_string()) throw damaged(kMarker);
  if (format != kArchiveFormat)
    throw Error::bad_request("The backup has format " + std::to_string(*format) + ", which this version cannot read.");
  const auto check = json["key_check"].as_string();
  if (check == key_check_of(key_, id_)) return;
  throw Error::bad_request(check.empty() ? "The backup is not encrypted, and a key was given."
                           : key_        ? "The backup is encrypted with another key."
                                         : "The backup is encrypted, and no key was given.");
}

Error Archive::gone() {
  return Error::unavailable(
      "The backup is no longer there. If it is gone for good, empty backup/destination for a moment, or set another.");
}

void Archive::require_same_marker() const {
  if (destination_->read(kMarker, 0, kLargestMarker) != marker_) throw gone();
}

std::vector<Destination::File> Archive::list(const std::string& folder) const {
  auto files = destination_->list(path_of(folder));
  for (auto& file : files) file.name.erase(0, server_.size() + 1);
  return files;
}

std::string Archive::wrap(const std::string& name, std::string_view part, std::string_view plain) const {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  const auto size =
      ZSTD_compressCCtx(context.get(), packed.data(), packed.size(), plain.data(), plain.size(), kCompressionLevel);
  if (ZSTD_isError(size) != 0) throw Error::internal("unknown_error", ZSTD_getErrorName(size));
  packed.resize(size);
  const auto label = (path_of(name) + '#').append(part);
  return key_ ? seal(*key_, label, packed) : packed + checksum_of(label, packed);
}

std::string Archive::unwrap(const std::string& name, std::string_view part, std::string_view stored) const {
  const auto label = (path_of(name) + '#').append(part);
  const auto opened = key_ ? unseal(*key_, label, stored) : std::nullopt;
  const auto packed =
      opened ? std::string_view(*opened) : stored.substr(0, stored.size() - std::min(stored.size(), kChecksumBytes));
  if (key_ ? !opened : stored.substr(packed.size()) != checksum_of(label, packed)) throw damaged(path_of(name));
  // The two highest values stand for errors.
  const auto size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > UINT32_MAX) throw damaged(path_of(name));
  std::string plain(size, '\0');
  if (ZSTD_decompress(plain.data(), plain.size(), packed.data(), packed.size()) != size) throw damaged(path_of(name));
  return plain;
}

std::string Archive::read_bytes(const std::string& name, std::uint64_t offset, std::uint64_t length) const {
  auto bytes = destination_->read(path_of(name), offset, length);
  if (!bytes) throw Error::corrupt("The backup's file " + path_of(name) + " is missing.");
  bytes_read_ += bytes->size();
  return std::move(*bytes);
}

void Archive::write_bytes(const std::string& name, std::string_view bytes) const {
  destination_->write(path_of(name), bytes);
  bytes_written_ += bytes.size();
}

void Archive::write(const std::string& name, std::string_view text) const {
  write_bytes(name, wrap(name, "", text));
}

std::optional<std::string> Archive::find(const std::string& name) const {
  const auto stored = destination_->read(path_of(name), 0, Destination::kToEnd);
  bytes_read_ += stored ? stored->size() : 0;
  return stored ? std::optional(unwrap(name, "", *stored)) : std::nullopt;
}

std::string Archive::read(const std::string& name) const {
  return unwrap(name, "", read_bytes(name, 0, Destination::kToEnd));
}

std::uint64_t Archive::write_changes(const std::string& name, std::vector<Change> changes) const {
  std::ranges::stable_sort(changes, {}, &Change::hash);
  std::size_t total = 0;
  for (const auto& change : changes) total += change.payload.size();
  const auto block_bytes = std::max(total / kBlocksInFile, kLeastBlockBytes);
  const auto id = random_bytes(kFileIdBytes);
  auto index = id;
  std::string blocks;
  std::string block;
  for (auto next = changes.begin(); next != changes.end(); block.clear()) {
    put_varint(index, next->hash);
    for (WallTime time; next != changes.end() && block.size() < block_bytes; ++next) {
      put_varint(block, next->position);
      // The low bit is the sign.
      const auto distance = (next->time - std::exchange(time, next->time)).count();
      put_varint(block, static_cast<std::uint64_t>(2 * std::abs(distance) + (distance < 0 ? 1 : 0)));
      put_sized(block, next->payload);
    }
    const auto stored = wrap(name, id + std::to_string(blocks.size()), block);
    put_varint(index, std::prev(next)->hash);
    put_varint(index, stored.size());
    blocks += stored;
  }
  const auto stored_index = wrap(name, "index", index);
  std::string file;
  put_fixed64(file, stored_index.size());
  write_bytes(name, file.append(stored_index).append(blocks));
  return file.size();
}

void Archive::read_changes(const std::string& name, std::optional<std::uint32_t> hash,
                           const std::function<void(const Change&)>& use) const {
  const auto whole = hash ? "" : read_bytes(name, 0, Destination::kToEnd);
  const auto piece = [&](std::uint64_t offset, std::uint64_t length) {
    auto bytes =
        hash ? read_bytes(name, offset, length) : whole.substr(std::min<std::uint64_t>(offset, whole.size()), length);
    if (bytes.size() != length) throw damaged(path_of(name));
    return bytes;
  };
  const auto index_bytes = ByteReader(piece(0, kLengthBytes)).fixed64();
  if (index_bytes == 0 || index_bytes > kLargestIndex) throw damaged(path_of(name));
  const auto index = unwrap(name, "index", piece(kLengthBytes, index_bytes));
  ByteReader entries(index);
  const std::string id(entries.bytes(kFileIdBytes));
  std::uint64_t offset = 0;
  while (!entries.done()) {
    const auto first = entries.varint();
    const auto last = entries.varint();
    const auto length = entries.varint();
    const auto start = std::exchange(offset, offset + length);
    if (hash && (*hash < first || *hash > last)) continue;
    const auto block = unwrap(name, id + std::to_string(start), piece(kLengthBytes + index_bytes + start, length));
    Change change;
    for (ByteReader fields(block); !fields.done(); use(change)) {
      change.position = fields.varint();
      const auto distance = static_cast<std::int64_t>(fields.varint());
      change.time += WallTime::duration(distance % 2 == 0 ? distance / 2 : -(distance / 2));
      change.payload = fields.sized();
    }
  }
  if (!hash && whole.size() != kLengthBytes + index_bytes + offset) throw damaged(path_of(name));
}

}  // namespace sectional::backups
