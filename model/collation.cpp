#include "model/collation.hpp"

#include <unicode/coll.h>

#include <array>
#include <bit>
#include <cmath>
#include <memory>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/json/compare_lists.hpp"

namespace sectional {
namespace {

/// The first byte of a key, by the type of its value.
struct Tags {
  char null;
  char boolean;
  char true_value;
  char number;
  char string;
  char array;
  char object;
};
constexpr Tags kUnicodeTags{0x10, 0x20, 0x20, 0x30, 0x40, 0x50, 0x60};
constexpr Tags kRawTags{0x21, 0x20, 0x22, 0x10, 0x60, 0x50, 0x40};
constexpr char kEndOfContainer = 0x01;

const Tags& tags_of(Collation collation) {
  return collation == Collation::unicode ? kUnicodeTags : kRawTags;
}

/// ICU's comparisons and sort keys may be used from any thread.
const icu::Collator& root_collator() {
  static const std::unique_ptr<const icu::Collator> collator = [] {
    UErrorCode status = U_ZERO_ERROR;
    std::unique_ptr<const icu::Collator> made(icu::Collator::createInstance(icu::Locale::getRoot(), status));
    if (U_FAILURE(status)) throw Error::internal("collation_error", u_errorName(status));
    return made;
  }();
  return *collator;
}

icu::StringPiece piece(std::string_view text) {
  return {text.data(), static_cast<int>(text.size())};
}

/// A number as its nearest double and, for a long integer, what that rounding lost. This keeps 64-bit ids apart.
struct ExactNumber {
  double nearest;
  std::int64_t remainder = 0;

  explicit ExactNumber(JsonView number) : nearest(number.as_double() + 0.0) {  // The sum turns -0 into 0.
    auto digits = number.text();
    if (!is_large() || std::abs(nearest) >= 0x1p110 || digits.find_first_of(".eE") != std::string_view::npos) return;
    const bool negative = digits.starts_with('-');
    if (negative) digits.remove_prefix(1);
    __int128 exact = 0;
    for (const char digit : digits) exact = exact * 10 + (digit - '0');
    remainder = static_cast<std::int64_t>((negative ? -exact : exact) - static_cast<__int128>(nearest));
  }

  bool is_large() const { return std::abs(nearest) >= 0x1p53; }
  auto operator<=>(const ExactNumber&) const = default;
};

void put_number(std::string& out, JsonView value) {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
  const ExactNumber number(value);
  const auto bits = std::bit_cast<std::uint64_t>(number.nearest);
  put_fixed64(out, (bits & kSign) != 0 ? ~bits : bits | kSign);
  if (number.is_large()) put_fixed64(out, static_cast<std::uint64_t>(number.remainder) ^ kSign);
}

/// An ICU sort key ends with its only zero byte.
void put_sort_key(std::string& out, std::string_view text) {
  const auto utf16 = icu::UnicodeString::fromUTF8(piece(text));
  const auto start = out.size();
  for (auto room = 2 * text.size() + 16;;) {
    out.resize(start + room);
    const auto needed = static_cast<std::size_t>(
        root_collator().getSortKey(utf16, reinterpret_cast<std::uint8_t*>(&out[start]), static_cast<int>(room)));
    if (needed <= room) return out.resize(start + needed);
    room = needed;
  }
}

int collate_strings(JsonView a, JsonView b) {
  std::string scratch_a;
  std::string scratch_b;
  UErrorCode status = U_ZERO_ERROR;
  return root_collator().compareUTF8(piece(a.as_string(scratch_a)), piece(b.as_string(scratch_b)), status);
}

int collate_item(const JsonView& a, const JsonView& b) {
  return collate(a, b);
}

int collate_item(const JsonMember& a, const JsonMember& b) {
  const int order = collate(a.name, b.name);
  return order != 0 ? order : collate(a.value, b.value);
}

}  // namespace

int collate(JsonView a, JsonView b) {
  if (a.type() != b.type()) return a.type() < b.type() ? -1 : 1;
  if (a.text() == b.text()) return 0;
  switch (a.type()) {
    case JsonType::boolean:
      return a.is_true() ? 1 : -1;
    case JsonType::number: {
      const auto order = ExactNumber(a) <=> ExactNumber(b);
      return static_cast<int>(order > 0) - static_cast<int>(order < 0);
    }
    case JsonType::string:
      return collate_strings(a, b);
    case JsonType::array:
      return compare_lists(a.elements(), b.elements(), collate_item);
    default:
      return compare_lists(a.members(), b.members(), collate_item);
  }
}

void put_collation_key(std::string& out, JsonView value, Collation collation) {
  const auto& tags = tags_of(collation);
  switch (value.type()) {
    case JsonType::missing:
    case JsonType::null:
      out += tags.null;
      return;
    case JsonType::boolean:
      out += value.is_true() ? tags.true_value : tags.boolean;
      out += static_cast<char>(value.is_true());
      return;
    case JsonType::number:
      out += tags.number;
      return put_number(out, value);
    case JsonType::string: {
      out += tags.string;
      std::string scratch;
      const auto text = value.as_string(scratch);
      return collation == Collation::unicode ? put_sort_key(out, text) : put_ordered(out, text);
    }
    case JsonType::array:
      out += tags.array;
      for (const auto element : value.elements()) put_collation_key(out, element, collation);
      break;
    case JsonType::object:
      out += tags.object;
      for (const auto& member : value.members()) {
        put_collation_key(out, member.name, collation);
        put_collation_key(out, member.value, collation);
      }
      break;
  }
  out += kEndOfContainer;
}

std::string collation_key(JsonView value, Collation collation) {
  std::string out;
  put_collation_key(out, value, collation);
  return out;
}

void put_array_key_prefix(std::string& out, Collation collation) {
  out += tags_of(collation).array;
}

std::string type_key_prefix(JsonType type) {
  constexpr auto kTags = kUnicodeTags;
  constexpr std::array kByType{kTags.null,   kTags.null,  kTags.boolean, kTags.number,
                               kTags.string, kTags.array, kTags.object};
  return {kByType.at(static_cast<std::size_t>(type))};
}

const std::string& collator_version() {
  static const std::string known = [] {
    UVersionInfo version{};
    root_collator().getVersion(version);
    std::array<char, U_MAX_VERSION_STRING_LENGTH> text{};
    u_versionToString(version, text.data());
    return std::string(text.data());
  }();
  return known;
}

}  // namespace sectional
