#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/json/json_view.hpp"

namespace sectional {

/// Appends `text`, which must be UTF-8, as a JSON string.
void put_json_string(std::string& out, std::string_view text);
std::string json_string(std::string_view text);

/// Appends compact JSON to a string, splicing in stored JSON as it is. It places the commas; the caller balances the
/// brackets.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : out_(out) {}

  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);

  JsonWriter& null() { return raw("null"); }
  JsonWriter& value(std::string_view text);
  /// A missing value is written as `null`.
  JsonWriter& value(JsonView json) { return json ? raw(json.text()) : null(); }
  /// Writes the shortest spelling that reads back as the same number, or `null` if the number is not finite.
  JsonWriter& value(double number);
  template <std::integral T>
  JsonWriter& value(T number) {
    if constexpr (std::same_as<T, bool>) {
      return raw(number ? "true" : "false");
    } else {
      return raw(std::to_string(number));
    }
  }
  /// Writes text that is JSON already: a value, or inside an object a run of members.
  JsonWriter& raw(std::string_view json) {
    next_value() += json;
    return *this;
  }

  template <class T>
  JsonWriter& member(std::string_view name, const T& item) {
    return key(name).value(item);
  }

  template <class Items>
  JsonWriter& array_of(const Items& items) {
    begin_array();
    for (const auto& item : items) value(item);
    return end_array();
  }

  /// Writes a comma if one is due, and returns the output. The caller must append exactly one value to it.
  std::string& next_value() {
    if (needs_comma_) out_ += ',';
    needs_comma_ = true;
    return out_;
  }

 private:
  JsonWriter& open(char bracket) {
    next_value() += bracket;
    needs_comma_ = false;
    return *this;
  }
  JsonWriter& close(char bracket) {
    out_ += bracket;
    needs_comma_ = true;
    return *this;
  }

  std::string& out_;
  bool needs_comma_ = false;
};

/// The object of the members that `fill(JsonWriter&)` writes.
template <class Fill>
std::string json_object(const Fill& fill) {
  std::string out;
  JsonWriter json(out);
  fill(json.begin_object());
  json.end_object();
  return out;
}

/// The array of the values that `fill(JsonWriter&)` writes.
template <class Fill>
std::string json_array(const Fill& fill) {
  std::string out;
  JsonWriter json(out);
  fill(json.begin_array());
  json.end_array();
  return out;
}

}  // namespace sectional
