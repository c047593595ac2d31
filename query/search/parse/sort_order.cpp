#include "query/search/parse/sort_order.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "query/search/index/rows.hpp"
#include "query/search/parse/query_scanner.hpp"

// A criterion's key is a tag and, unless the value is missing, `put_ordered` of the number or string. A descending
// criterion flips every bit of that. A missing value's tag is never flipped, so it sorts to the same end either way.

namespace sectional::search {
namespace {

using By = SortField::By;
using Kind = DocumentValue::Kind;

constexpr char kMissingFirstTag = 0;
constexpr char kNumberTag = 1;
constexpr char kStringTag = 2;
constexpr char kMissingTag = '\xff';

constexpr double kEarthRadiusKm = 6371.0088;
constexpr double kKmPerMile = 1.609344;

[[noreturn]] void refuse(std::string_view text, const std::string& problem) {
  throw Error::query_parse("Cannot sort by `" + excerpt(text) + "`: " + problem + ".");
}

void parse_distance(std::string_view text, SortField& sort) {
  std::vector<std::string_view> parts;
  for (auto rest = text.substr(1, text.size() - 2); parts.size() <= 6;) {
    const auto comma = rest.find(',');
    parts.push_back(rest.substr(0, comma));
    if (comma == std::string_view::npos) break;
    rest.remove_prefix(comma + 1);
  }
  if (parts.size() != 6) refuse(text, "write <distance,LON_FIELD,LAT_FIELD,LON,LAT,UNIT>");
  const auto longitude = parse_number(parts[3]);
  const auto latitude = parse_number(parts[4]);
  if (!longitude || !latitude || std::abs(*longitude) > 180 || std::abs(*latitude) > 90) {
    refuse(text, "the longitude must be from -180 to 180 and the latitude from -90 to 90");
  }
  if (parts[5] != "km" && parts[5] != "mi") refuse(text, "the unit must be km or mi");
  sort.by = By::distance;
  sort.field = parts[1];
  sort.latitude_field = parts[2];
  sort.longitude = *longitude;
  sort.latitude = *latitude;
  sort.in_miles = parts[5] == "mi";
}

const DocumentValue* first_value(const Sortable& document, std::string_view field, By by, bool descending) {
  const DocumentValue* first = nullptr;
  for (const auto& value : document.values) {
    const bool fits =
        (value.kind == Kind::number && by != By::string) || (value.kind == Kind::text && by != By::number);
    if (!fits || value.field != field) continue;
    if (first == nullptr || (descending ? value > *first : value < *first)) first = &value;
  }
  return first;
}

/// The great-circle distance from the sort's origin, by the haversine formula. Nothing if a coordinate is missing.
std::optional<double> distance(const SortField& sort, const Sortable& document) {
  const auto* longitude = first_value(document, sort.field, By::number, false);
  const auto* latitude = first_value(document, sort.latitude_field, By::number, false);
  if (longitude == nullptr || latitude == nullptr) return std::nullopt;
  const auto radians = [](double degrees) { return degrees / 180 * std::numbers::pi; };
  const auto haversine = [](double angle) { return std::pow(std::sin(angle / 2), 2); };
  const auto from = radians(sort.latitude);
  const auto to = radians(decode_number(latitude->bytes));
  const auto across = radians(decode_number(longitude->bytes) - sort.longitude);
  const auto half_chord_squared = haversine(to - from) + std::cos(from) * std::cos(to) * haversine(across);
  const auto km = 2 * kEarthRadiusKm * std::asin(std::sqrt(std::clamp(half_chord_squared, 0.0, 1.0)));
  return sort.in_miles ? km / kKmPerMile : km;
}

void flip(std::span<char> bytes) {
  for (auto& byte : bytes) byte = static_cast<char>(~byte);
}

}  // namespace

SortField SortField::parse(std::string_view text) {
  SortField sort;
  auto name = text;
  sort.descending = name.starts_with('-');
  if (sort.descending || name.starts_with('+')) name.remove_prefix(1);
  if (name == "<score>" || name == "<doc>") {
    sort.by = name == "<score>" ? By::score : By::id;
    return sort;
  }
  if (name.starts_with("<distance,") && name.ends_with('>')) {
    parse_distance(name, sort);
    return sort;
  }
  sort.by = By::number_or_string;
  if (const auto type_at = name.rfind('<'); type_at != std::string_view::npos && name.ends_with('>')) {
    const auto type = name.substr(type_at);
    if (type != "<number>" && type != "<string>") refuse(text, "the type must be <number> or <string>");
    sort.by = type == "<number>" ? By::number : By::string;
    name.remove_suffix(type.size());
  }
  if (name.empty()) refuse(text, "it names no field");
  sort.field = name;
  return sort;
}

void put_sort_key(std::string& out, const SortField& field, const Sortable& document) {
  const auto put = [&](char tag, std::string_view bytes) {
    const auto start = out.size();
    out += tag;
    put_ordered(out, bytes);
    if (field.descending) flip(std::span(out).subspan(start));
  };
  if (field.by == By::score) return put(kNumberTag, encode_number(document.score));
  if (field.by == By::id) return put(kStringTag, document.id);
  if (field.by == By::distance) {
    if (const auto length = distance(field, document)) return put(kNumberTag, encode_number(*length));
  } else if (const auto* value = first_value(document, field.field, field.by, field.descending)) {
    return put(value->kind == Kind::number ? kNumberTag : kStringTag, value->bytes);
  }
  out += field.missing_first ? kMissingFirstTag : kMissingTag;
}

void put_position(std::string& out, const SortOrder& order, const Sortable& document) {
  for (const auto& field : order) put_sort_key(out, field, document);
  out += document.id;
}

SortValue take_sort_key(std::string_view& position, const SortField& field) {
  if (position.starts_with(kMissingTag) || position.starts_with(kMissingFirstTag)) {
    position.remove_prefix(1);
    return {};
  }
  std::string key(position);
  if (field.descending) flip(key);
  const auto rest = std::string_view(key).substr(1);
  const auto written = rest.substr(0, key_part_size(rest));
  position.remove_prefix(1 + written.size());
  if (key[0] == kNumberTag) return decode_number(read_key_part(written));
  return read_key_part(written);
}

}  // namespace sectional::search
