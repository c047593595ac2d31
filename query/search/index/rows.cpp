#include "query/search/index/rows.hpp"

#include <bit>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/error.hpp"

namespace sectional::search {
namespace {

constexpr std::string_view kPartEnd{"\0\1", 2};
constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

void put_key_part(std::string& out, std::string_view part) {
  if (part.size() <= kMaxKeyPart) return put_ordered(out, part);
  put_ordered(out, std::string(part.substr(0, kMaxKeyPart)) + sha256({part}).substr(0, 16));
}

}  // namespace

std::string list_prefix(RowKind kind) {
  return {static_cast<char>(kind)};
}

std::string list_prefix(RowKind kind, std::string_view field) {
  auto prefix = list_prefix(kind);
  put_key_part(prefix, field);
  return prefix;
}

std::string list_prefix(RowKind kind, std::string_view field, std::string_view part) {
  auto prefix = list_prefix(kind, field);
  put_key_part(prefix, part);
  return prefix;
}

KeyRange summarised_rows() {
  return {list_prefix(RowKind::term), key_after_prefix(list_prefix(RowKind::field))};
}

std::string partial_prefix(std::string head, std::string_view start) {
  put_ordered(head, start.substr(0, kMaxKeyPart));
  head.resize(head.size() - kPartEnd.size());
  return head;
}

std::size_t key_part_size(std::string_view bytes) {
  const auto end = bytes.find(kPartEnd);
  if (end == std::string_view::npos) throw Error::corrupt("A key of a search index ends early.");
  return end + kPartEnd.size();
}

std::string read_key_part(std::string_view written) {
  std::string part;
  for (std::size_t at = 0; at + kPartEnd.size() < written.size(); at += written[at] == '\0' ? 2 : 1)
    part += written[at];
  return part;
}

std::string encode_number(double number) {
  const auto bits = std::bit_cast<std::uint64_t>(number == 0 ? 0.0 : number);
  std::string bytes;
  put_fixed64(bytes, (bits & kSignBit) != 0 ? ~bits : bits | kSignBit);
  bytes.resize(bytes.find_last_not_of('\0') + 1);
  return bytes;
}

double decode_number(std::string_view bytes) {
  std::string padded(bytes);
  padded.resize(sizeof(double));
  const auto bits = ByteReader(padded).fixed64();
  return std::bit_cast<double>((bits & kSignBit) != 0 ? bits & ~kSignBit : ~bits);
}

std::string Posting::encode(std::uint64_t field_length, double boost, std::span<const std::uint32_t> positions) {
  std::string value;
  put_varint(value, field_length);
  put_varint(value, 2 * positions.size() + (boost == 1 ? 0 : 1));
  if (boost != 1) put_sized(value, encode_number(boost));
  std::uint32_t previous = 0;
  for (const auto position : positions) {
    put_varint(value, position - previous);
    previous = position;
  }
  return value;
}

Posting Posting::decode(std::string_view value) {
  ByteReader reader(value);
  Posting posting;
  posting.field_length = reader.varint();
  const auto count_and_flag = reader.varint();
  posting.frequency = count_and_flag / 2;
  if (count_and_flag % 2 == 1) posting.boost = decode_number(reader.sized());
  posting.encoded_positions = reader.rest();
  return posting;
}

void Posting::read_positions(std::vector<std::uint32_t>& out) const {
  out.clear();
  std::uint32_t position = 0;
  for (ByteReader reader(encoded_positions); !reader.done();) {
    position += static_cast<std::uint32_t>(reader.varint());
    out.push_back(position);
  }
}

void DocumentValue::append_to(std::string& row_value) const {
  row_value += static_cast<char>(kind);
  put_sized(row_value, field);
  put_sized(row_value, bytes);
}

void DocumentValue::decode_all(std::string_view row_value, std::vector<DocumentValue>& out) {
  out.clear();
  for (ByteReader reader(row_value); !reader.done();) {
    out.push_back({static_cast<Kind>(reader.byte()), reader.sized(), reader.sized()});
  }
}

}  // namespace sectional::search
