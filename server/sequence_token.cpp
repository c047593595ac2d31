#include "server/sequence_token.hpp"

#include "model/bytes.hpp"
#include "model/text.hpp"

namespace sectional {
namespace {

constexpr char kVersion = 1;
/// How Erlang's serialised terms start.
constexpr char kCouchDbMark = '\x83';
constexpr std::size_t kTagBytes = 4;

std::string encode(std::string_view tag, Sequence sequence) {
  auto bytes = kVersion + std::string(tag);
  put_varint(bytes, sequence);
  return std::to_string(sequence) + '-' + to_base64url(bytes);
}

std::string tag_of(std::string_view database_uuid) {
  return from_hex(database_uuid.substr(0, 2 * kTagBytes)).value();
}

}  // namespace

std::string sequence_token(std::string_view database_uuid, Sequence sequence) {
  return encode(tag_of(database_uuid), sequence);
}

Sequence parse_sequence_token(std::string_view database_uuid, std::string_view token) {
  if (token == "0") return 0;
  const auto dash = token.find('-');
  const auto number = parse_integer<std::int64_t>(token.substr(0, dash));
  const auto bytes = dash == std::string_view::npos ? std::nullopt : from_base64(token.substr(dash + 1));
  if (number && bytes && bytes->size() > kTagBytes) {
    if (bytes->front() == kCouchDbMark) return 0;
    const auto sequence = static_cast<Sequence>(*number);
    const auto tag = bytes->substr(1, kTagBytes);
    if (encode(tag, sequence) == token) return tag == tag_of(database_uuid) ? sequence : 0;
  }
  throw Error::bad_request("Malformed sequence supplied in 'since' parameter.");
}

}  // namespace sectional
