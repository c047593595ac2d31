#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/json/json_view.hpp"
#include "query/index/definition.hpp"

namespace sectional {

/// The rows of views and of Mango's JSON indexes.
///
///     key:   the collation key, the document's id (`put_ordered`), and for a repeat of both a fixed64 count
///     value: the id and the key's JSON (each `put_sized`), then the value's JSON
struct ViewRow {
  std::string_view id;
  JsonView key;
  JsonView value;

  /// The result points into `stored_value`.
  static ViewRow decode(std::string_view stored_value);
  /// The start of a row's key that is its collation key, with any scope before it. The row must be no repeat.
  static std::string_view collated_part(std::string_view row_key, std::string_view id);
  /// `collated` is the collation key of `key`. `repeat` counts the document's earlier rows with that collation key.
  IndexRow encode(std::string collated, std::uint64_t repeat = 0) const;
};

}  // namespace sectional
