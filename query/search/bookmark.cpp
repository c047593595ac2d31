#include "query/search/bookmark.hpp"

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "query/search/index/rows.hpp"

namespace sectional::search {
namespace {

constexpr char kVersion = 1;
constexpr std::size_t kSealBytes = 6;

/// A checksum that detects a damaged bookmark, or one from another search. It needs no secret: a forged bookmark only
/// moves its sender's own page.
std::string seal(std::string_view payload, const SortOrder& order, const Statistics& terms) {
  std::string search;
  put_varint(search, order.size());
  for (const auto& field : order) {
    for (const int flag :
         {static_cast<int>(field.by), int{field.descending}, int{field.missing_first}, int{field.in_miles}}) {
      search += static_cast<char>(flag);
    }
    for (const auto& name : {field.field, field.latitude_field}) put_sized(search, name);
    for (const auto degrees : {field.longitude, field.latitude}) put_sized(search, encode_number(degrees));
  }
  for (const auto& entry : terms) {
    put_sized(search, entry.term.field);
    put_sized(search, entry.term.term);
  }
  return sha256({search, payload}).substr(0, kSealBytes);
}

Error invalid_bookmark() {
  return Error::bad_request("Invalid bookmark parameter supplied: it is damaged, or of another query or sort order.");
}

}  // namespace

Bookmark Bookmark::decode(std::string_view text, SortOrder order, Statistics terms) {
  const auto bytes = from_base64(text).value_or("");
  if (bytes.size() <= kSealBytes || bytes[0] != kVersion) throw invalid_bookmark();
  const auto payload = std::string_view(bytes).substr(0, bytes.size() - kSealBytes);
  if (!bytes.ends_with(seal(payload, order, terms))) throw invalid_bookmark();

  ByteReader reader(payload.substr(1));
  try {
    for (auto& entry : terms) {
      entry.documents = reader.varint();
      entry.field_documents = reader.varint();
      entry.field_length = reader.varint();
    }
  } catch (const Error&) {
    throw invalid_bookmark();
  }
  return {std::move(order), std::move(terms), std::string(reader.rest())};
}

std::string Bookmark::encode() const {
  std::string payload{kVersion};
  for (const auto& entry : statistics) {
    put_varint(payload, entry.documents);
    put_varint(payload, entry.field_documents);
    put_varint(payload, entry.field_length);
  }
  payload += position;
  return to_base64url(payload + seal(payload, order, statistics));
}

}  // namespace sectional::search
