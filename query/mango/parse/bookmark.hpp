#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/json/json_view.hpp"
#include "model/ids.hpp"

namespace sectional::mango {

/// Stands for `_all_docs` in a bookmark.
inline constexpr IndexId kAllDocsId{0};

/// Where a `_find` continues. It holds a key, not a count, so writes between pages move no other row; and it names
/// its indexes, so a new index cannot change the order between pages.
///
/// Clients get it as Base64 of: a version byte, a varint count and each index's id as a fixed64, `scan` as a varint,
/// the sized position, and four bytes of the MD5 of all that.
struct Bookmark {
  /// The indexes that the plan reads, in order.
  std::vector<IndexId> indexes;
  /// The position in `indexes` of the index that gave the last row.
  std::size_t scan = 0;
  /// The last row's key, or for a text index, the search's own bookmark.
  std::string position;

  /// Throws `invalid_bookmark`.
  static Bookmark decode(JsonView json);
  std::string encode() const;
};

}  // namespace sectional::mango
