#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json_view.hpp"
#include "http/message/target.hpp"

namespace sectional {

/// A request's options, from its query string and from the members of JSON objects. If an option is given more than
/// once, the value added last wins. Unknown options are ignored. Whatever is added must outlive this object.
/// Reading a value of the wrong type throws `query_parse_error`.
class Options {
 public:
  /// The spellings of one option.
  using Names = std::initializer_list<std::string_view>;

  explicit Options(std::size_t max_json_depth) : max_json_depth_(max_json_depth) {}

  void add(const Target& target);
  /// Adds an object's members, or nothing if `object` is missing. Throws `bad_request` if it is not an object.
  void add(JsonView object);

  // `flag`, `count` and `text` treat a JSON null as an absent option.
  std::optional<bool> flag(std::string_view name) const;
  std::optional<std::uint64_t> count(std::string_view name) const;
  /// A string's content, or any other value's JSON.
  std::optional<std::string> text(Names names) const;

  /// The option's value as JSON text. A value from the query string is parsed as JSON.
  std::optional<std::string> json(Names names) const;

 private:
  struct Entry {
    std::string_view name;
    std::string_view value;
    bool is_json;
  };

  const Entry* find(Names names) const;

  std::size_t max_json_depth_;
  std::vector<Entry> entries_;
};

}  // namespace sectional
