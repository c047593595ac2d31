#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sectional {

/// The types are in collation order, after `missing`.
enum class JsonType { missing, null, boolean, number, string, array, object };

struct JsonMember;
template <class Item>
class JsonItems;

/// Reads one JSON value in place, so that documents stay bytes and keep their member order and number spelling.
///
/// The text must be valid JSON without white space between tokens: the output of `parse_json`, of `JsonWriter` or of
/// JavaScript's `JSON.stringify`, or a stored body. The view does not own it. Finding a member or an element scans
/// what precedes it, so iterate once instead of looking up in a loop.
class JsonView {
 public:
  /// The missing value.
  JsonView() = default;
  explicit JsonView(std::string_view text) : text_(text) {}

  std::string_view text() const { return text_; }
  JsonType type() const;
  explicit operator bool() const { return !text_.empty(); }

  bool is_null() const { return text_.starts_with('n'); }
  bool is_true() const { return text_.starts_with('t'); }
  bool is_false() const { return text_.starts_with('f'); }
  bool is_bool() const { return is_true() || is_false(); }
  bool is_number() const { return type() == JsonType::number; }
  bool is_string() const { return text_.starts_with('"'); }
  bool is_array() const { return text_.starts_with('['); }
  bool is_object() const { return text_.starts_with('{'); }
  bool is_array_of_strings() const;

  /// Requires a number.
  double as_double() const;
  /// The value of a number that is written as an integer and fits, and nothing for any other value.
  std::optional<std::int64_t> as_integer() const;
  /// Requires a string.
  std::string as_string() const;
  /// Returns the string without copying it, unless it has escapes: then the result points into `scratch`.
  std::string_view as_string(std::string& scratch) const;
  /// The string, or `otherwise` if this is anything else.
  std::string string_or(std::string_view otherwise) const { return is_string() ? as_string() : std::string(otherwise); }
  /// The string, or the JSON of anything else.
  std::string as_text() const { return string_or(text_); }
  /// Those of an array's elements that are strings.
  std::vector<std::string> strings() const;
  /// Whether this is the string `other`.
  bool equals(std::string_view other) const;

  /// The member of that name; missing if there is none or this is not an object.
  JsonView operator[](std::string_view name) const;
  /// The element at that place; missing if there is none or this is not an array.
  JsonView at(std::size_t index) const;
  /// Empty unless this is an array.
  JsonItems<JsonView> elements() const;
  /// Empty unless this is an object.
  JsonItems<JsonMember> members() const;
  /// The number of elements or members.
  std::size_t size() const;

 private:
  std::string_view text_;
};

struct JsonMember {
  /// A JSON string.
  JsonView name;
  JsonView value;

  /// `"name":value`, as it stands in the object.
  std::string_view text() const { return {name.text().data(), name.text().size() + 1 + value.text().size()}; }
};

namespace json_detail {
/// Each moves the first item of a comma-separated list into `item`.
void take(std::string_view& list, JsonView& item);
void take(std::string_view& list, JsonMember& item);
/// The length of the JSON string that starts `text`.
std::size_t string_length(std::string_view text);
}  // namespace json_detail

/// The elements of an array or the members of an object, as an input range.
template <class Item>
class JsonItems {
 public:
  struct End {};

  class Iterator {
   public:
    using value_type = Item;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(std::string_view list) : rest_(list) { ++*this; }
    const Item& operator*() const { return item_; }
    const Item* operator->() const { return &item_; }
    Iterator& operator++() {
      done_ = rest_.empty();
      if (!done_) json_detail::take(rest_, item_);
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(End /*end*/) const { return done_; }

   private:
    std::string_view rest_;
    Item item_;
    bool done_ = false;
  };

  explicit JsonItems(std::string_view list) : list_(list) {}
  Iterator begin() const { return Iterator(list_); }
  End end() const { return {}; }
  bool empty() const { return list_.empty(); }

 private:
  std::string_view list_;
};

inline JsonItems<JsonView> JsonView::elements() const {
  return JsonItems<JsonView>(is_array() ? text_.substr(1, text_.size() - 2) : std::string_view());
}

inline JsonItems<JsonMember> JsonView::members() const {
  return JsonItems<JsonMember>(is_object() ? text_.substr(1, text_.size() - 2) : std::string_view());
}

}  // namespace sectional
