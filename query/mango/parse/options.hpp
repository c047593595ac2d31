#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/json/json_view.hpp"
#include "base/key_range.hpp"

// The members that Mango's request bodies share. Each reader throws CouchDB's error for a value of the wrong kind.

namespace sectional::mango {

/// Throws unless `body` is an object that has the member `name`.
JsonView required_member(JsonView body, std::string_view name);
/// Throws `invalid_key` for the unknown member `name`, suggesting the `known` name that was probably meant. The quorum
/// options `w`, `r` and `n` are ignored instead, since clients send them with any request.
void reject_unknown_member(std::string_view name, std::initializer_list<std::string_view> known);

bool boolean_option(JsonView value);
std::uint64_t count_option(JsonView value);
std::string string_option(JsonView value);

/// The id of the design document that a client names with or without its prefix.
std::string design_id_of(std::string_view name);

/// A query's `sort`, or an index's `fields`.
struct SortSpec {
  std::vector<std::string> names;
  /// One for each name.
  std::vector<Direction> directions;

  static SortSpec parse(JsonView list);
  bool is_mixed() const;
  /// Throws `unsupported_mixed_sort` if it is mixed.
  void require_one_direction() const;
  /// The direction of the first field.
  Direction direction() const { return directions.empty() ? Direction::ascending : directions.front(); }
  std::string_view direction_name(std::size_t field) const {
    return directions[field] == Direction::ascending ? "asc" : "desc";
  }
};

}  // namespace sectional::mango
