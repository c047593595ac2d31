#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/key_range.hpp"

// The stored rows of a `FieldIndex`. Every key is a list's prefix and then a document id, so each list is in id order.
//
//     prefix               value
//     d                    the document's `DocumentValue`s, each a kind byte, a sized field and sized bytes
//     n field number       nothing
//     s                    the stored fields, a JSON object; absent if there are none
//     t field term         varints: the field's length, twice the number of positions (plus 1 if a boost follows, as
//                          a sized number), and the distance of each position from the one before
//     u field              varint: how many terms the document has in the field
//     v field facet-value  nothing
//
// Each part after the letter is written by `put_ordered`. One longer than `kMaxKeyPart` bytes is cut there and followed
// by 16 bytes of its SHA-256. A number is written by `encode_number`.
// The `t` and `u` rows are summarised: see `RowSummary`.

namespace sectional::search {

/// This format's version, which is part of every index's id. Raise it when the same documents would give other rows.
inline constexpr std::string_view kRowFormat = "2";
inline constexpr std::size_t kMaxKeyPart = 1024;

enum class RowKind : char { document = 'd', number = 'n', stored = 's', term = 't', field = 'u', facet = 'v' };

std::string list_prefix(RowKind kind);
std::string list_prefix(RowKind kind, std::string_view field);
std::string list_prefix(RowKind kind, std::string_view field, std::string_view part);
KeyRange summarised_rows();

/// The prefix of all keys that consist of `head` and then a part that starts with `start`. Only the first `kMaxKeyPart`
/// bytes of `start` are used.
std::string partial_prefix(std::string head, std::string_view start);
/// The encoded length of the key part at the start of `bytes`.
std::size_t key_part_size(std::string_view bytes);
/// Undoes `put_ordered` for one whole part.
std::string read_key_part(std::string_view written);

/// Bytes that sort as the numbers do: the IEEE 754 bits, big-endian, all flipped for a negative number and otherwise
/// only the sign, without trailing zero bytes.
std::string encode_number(double number);
double decode_number(std::string_view bytes);

/// One term in one field of one document.
struct Posting {
  std::uint64_t field_length = 0;
  std::uint64_t frequency = 0;
  double boost = 1;
  std::string_view encoded_positions;

  /// `positions` must be in ascending order.
  static std::string encode(std::uint64_t field_length, double boost, std::span<const std::uint32_t> positions);
  /// The result points into `value`.
  static Posting decode(std::string_view value);
  void read_positions(std::vector<std::uint32_t>& out) const;
};

/// A value that a match can be sorted or counted by. A document has each at most once.
struct DocumentValue {
  enum class Kind : char { number = 'n', text = 't', facet_number = 'N', facet_text = 'T' };

  Kind kind;
  std::string_view field;
  std::string_view bytes;

  void append_to(std::string& row_value) const;
  /// Replaces `out` with views into `row_value`.
  static void decode_all(std::string_view row_value, std::vector<DocumentValue>& out);

  auto operator<=>(const DocumentValue&) const = default;
};

}  // namespace sectional::search
