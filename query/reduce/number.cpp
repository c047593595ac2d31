#include "query/reduce/number.hpp"

#include <spdlog/fmt/fmt.h>

#include <bit>

#include "base/error.hpp"

namespace sectional {
namespace {

enum Tag : std::uint8_t { kNarrow, kWide, kDouble };

/// Any integer of this many characters fits 128 bits.
constexpr std::size_t kMaxExactLength = 38;

bool fits_64_bits(__int128_t integer) {
  return integer == static_cast<std::int64_t>(integer);
}

}  // namespace

Number Number::exact(__int128_t integer) {
  Number number;
  number.integer_ = integer;
  return number;
}

Number Number::approximate(double real) {
  Number number;
  number.real_ = real;
  number.is_exact_ = false;
  return number;
}

Number Number::of(JsonView json) {
  const auto text = json.text();
  if (text.size() > kMaxExactLength) return approximate(json.as_double());
  const bool negative = text.starts_with('-');
  __int128_t magnitude = 0;
  for (const char digit : text.substr(negative ? 1 : 0)) {
    if (digit < '0' || digit > '9') return approximate(json.as_double());
    magnitude = magnitude * 10 + (digit - '0');
  }
  return exact(negative ? -magnitude : magnitude);
}

Number Number::decode(ByteReader& reader) {
  switch (reader.byte()) {
    case kNarrow: {
      const auto zigzag = reader.varint();
      return Number(static_cast<std::int64_t>((zigzag >> 1) ^ -(zigzag & 1)));
    }
    case kWide: {
      const __uint128_t high = reader.fixed64();
      return exact(static_cast<__int128_t>(high << 64 | reader.fixed64()));
    }
    case kDouble:
      return approximate(std::bit_cast<double>(reader.fixed64()));
    default:
      throw Error::corrupt("A stored reduction holds a malformed number.");
  }
}

void Number::encode(std::string& out) const {
  if (!is_exact_) {
    out += static_cast<char>(kDouble);
    put_fixed64(out, std::bit_cast<std::uint64_t>(real_));
  } else if (fits_64_bits(integer_)) {
    out += static_cast<char>(kNarrow);
    put_varint(out, static_cast<std::uint64_t>((integer_ << 1) ^ (integer_ >> 63)));
  } else {
    out += static_cast<char>(kWide);
    put_fixed64(out, static_cast<std::uint64_t>(integer_ >> 64));
    put_fixed64(out, static_cast<std::uint64_t>(integer_));
  }
}

void Number::write(JsonWriter& json) const {
  if (is_exact_) {
    json.raw(fmt::format("{}", integer_));
  } else {
    json.value(real_);
  }
}

Number& Number::operator+=(const Number& other) {
  __int128_t sum = 0;
  const bool stays_exact = is_exact_ && other.is_exact_ && !__builtin_add_overflow(integer_, other.integer_, &sum);
  return *this = stays_exact ? exact(sum) : approximate(as_double() + other.as_double());
}

Number Number::squared() const {
  __int128_t square = 0;
  const bool stays_exact = is_exact_ && !__builtin_mul_overflow(integer_, integer_, &square);
  return stays_exact ? exact(square) : approximate(as_double() * as_double());
}

bool Number::operator<(const Number& other) const {
  return is_exact_ && other.is_exact_ ? integer_ < other.integer_ : as_double() < other.as_double();
}

}  // namespace sectional
