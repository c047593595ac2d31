#include "query/mango/parse/bookmark.hpp"

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/text.hpp"

namespace sectional::mango {
namespace {

constexpr char kVersion = 1;
constexpr std::size_t kDigestBytes = 4;

std::string sealed(std::string_view content) {
  return std::string(content).append(md5({content}), 0, kDigestBytes);
}

std::optional<Bookmark> read_bookmark(std::string_view bytes) {
  if (!bytes.starts_with(kVersion) || bytes.size() <= kDigestBytes) return std::nullopt;
  const auto content = bytes.substr(0, bytes.size() - kDigestBytes);
  if (sealed(content) != bytes) return std::nullopt;
  try {
    ByteReader reader(content.substr(1));
    Bookmark bookmark;
    for (auto count = reader.varint(); count > 0; --count) bookmark.indexes.push_back(IndexId{reader.fixed64()});
    bookmark.scan = reader.varint();
    bookmark.position = reader.sized();
    if (bookmark.scan >= bookmark.indexes.size()) return std::nullopt;
    return bookmark;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Bookmark Bookmark::decode(JsonView json) {
  auto bookmark = read_bookmark(from_base64(json.string_or("")).value_or(""));
  if (!bookmark) throw Error::invalid("invalid_bookmark", "Invalid bookmark value: " + excerpt(json.text()));
  return std::move(*bookmark);
}

std::string Bookmark::encode() const {
  std::string content(1, kVersion);
  put_varint(content, indexes.size());
  for (const auto index : indexes) put_fixed64(content, static_cast<std::uint64_t>(index));
  put_varint(content, scan);
  put_sized(content, position);
  return to_base64url(sealed(content));
}

}  // namespace sectional::mango
