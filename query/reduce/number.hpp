#pragma once

#include <string>

#include "base/bytes.hpp"
#include "base/json/json_view.hpp"
#include "base/json/json_writer.hpp"

namespace sectional {

/// A number in a reduction. Integers stay exact while they fit 128 bits, which holds the sum of the squares of any
/// realistic count of timestamps. One fraction, or an overflow, makes the result a double.
///
/// Stored as one of:
///
///     00, varint            an integer that fits 64 bits, in zigzag form
///     01, fixed64, fixed64  any other integer in two's complement, high half first
///     02, fixed64           the bits of a double
class Number {
 public:
  explicit Number(std::int64_t integer = 0) : integer_(integer) {}
  /// `json` must be a JSON number.
  static Number of(JsonView json);
  static Number decode(ByteReader& reader);
  void encode(std::string& out) const;
  void write(JsonWriter& json) const;

  Number& operator+=(const Number& other);
  Number squared() const;
  bool is_exact() const { return is_exact_; }
  double as_double() const { return is_exact_ ? static_cast<double>(integer_) : real_; }
  bool operator<(const Number& other) const;

 private:
  static Number exact(__int128_t integer);
  static Number approximate(double real);

  __int128_t integer_;
  double real_ = 0;
  bool is_exact_ = true;
};

}  // namespace sectional
