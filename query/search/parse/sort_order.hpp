#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// A hit's place in a sort order is one byte string, its position. Positions compare as bytes, on any shard.

namespace sectional::search {

struct DocumentValue;

/// One criterion of a sort order. Of several values in a field, the one that sorts first counts. Documents without a
/// value come last in either direction.
struct SortField {
  enum class By { score, id, number, string, number_or_string, distance };

  By by = By::score;
  /// For a distance, the field of the longitude.
  std::string field;
  bool descending = false;
  /// Whether documents without a value come first instead.
  bool missing_first = false;

  std::string latitude_field;
  /// Where distances are measured from, in degrees.
  double longitude = 0;
  double latitude = 0;
  bool in_miles = false;

  /// Sorts by score, highest first.
  static SortField relevance() { return {By::score, {}, true}; }
  /// Reads `name`, `name<string>`, `name<number>`, `<score>`, `<doc>` or `<distance,LON,LAT,X,Y,km or mi>`, each with
  /// an optional `-`. Throws `query_parse_error`.
  static SortField parse(std::string_view text);

  bool reads_values() const { return by != By::score && by != By::id; }
};

/// Ties are broken by document id, so an empty order sorts by id.
using SortOrder = std::vector<SortField>;

/// What a document may be sorted by.
struct Sortable {
  std::string_view id;
  double score = 0;
  std::span<const DocumentValue> values;
};

/// Appends what one criterion adds to a position.
void put_sort_key(std::string& out, const SortField& field, const Sortable& document);
void put_position(std::string& out, const SortOrder& order, const Sortable& document);

/// A document's value for one sort criterion, or `std::monostate` if it has none.
using SortValue = std::variant<std::monostate, double, std::string>;

/// Removes one criterion's key from the start of `position`. What is left after the last is the document's id.
SortValue take_sort_key(std::string_view& position, const SortField& field);

}  // namespace sectional::search
