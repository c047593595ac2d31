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

/// A request's options, from its query string and the members of JSON objects alike. Of several that match, the one
/// added last counts, and unknown ones are ignored. It points into what was added.
/// A value of the wrong type throws `query_parse_error`.
class Options {
 public:
  /// The spellings of one option.
  using Names = std::initializer_list<std::string_view>;

  explicit Options(std::size_t max_json_depth) : max_json_depth_(max_json_depth) {}

  void add(const Target& target);
  /// Adds nothing for a missing value. Throws `bad_request` for any other that is not an object.
  void add(JsonView object);

  // For these three, JSON's null is the same as nothing.
  std::optional<bool> flag(std::string_view name) const;
  std::optional<std::uint64_t> count(std::string_view name) const;
  /// A string's content, or any other value's JSON.
  std::optional<std::string> text(Names names) const;

  /// In the query string, the value is parsed as JSON.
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
