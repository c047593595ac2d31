#include "cli/records/mongo_json.hpp"

#include <fmt/chrono.h>

#include "base/json/json_parse.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

/// The years 1 to 9999, in milliseconds since 1970.
constexpr std::int64_t kEarliestDate = -62'135'596'800'000;
constexpr std::int64_t kLatestDate = 253'402'300'799'999;

/// Returns false for a date that ISO 8601 cannot spell.
bool put_date(JsonWriter& json, JsonView date) {
  if (date.is_string()) {
    json.value(date);
    return true;
  }
  const auto count = parse_integer<std::int64_t>((date.is_object() ? date["$numberLong"] : date).as_text());
  if (!count || *count < kEarliestDate || *count > kLatestDate) return false;
  const std::chrono::milliseconds since_1970(*count);
  const auto whole = std::chrono::floor<std::chrono::seconds>(since_1970);
  const auto time = fmt::gmtime(static_cast<std::time_t>(whole.count()));
  json.value(fmt::format("{:04}-{:%m-%dT%H:%M:%S}.{:03}Z", time.tm_year + 1900, time, (since_1970 - whole).count()));
  return true;
}

/// Writes what an object of one member stands for. Returns false if it is no such wrapper.
bool put_unwrapped(JsonWriter& json, const JsonMember& only) {
  if (only.name.equals("$date")) return put_date(json, only.value);
  if (!only.value.is_string()) return false;
  const auto name = only.name.as_string();
  if (name == "$numberInt" || name == "$numberLong" || name == "$numberDouble") {
    // `NaN` and `Infinity` stay text.
    const auto number = parse_json_or_missing(only.value.as_string(), 1);
    json.value(JsonView(number).is_number() ? JsonView(number) : only.value);
    return true;
  }
  if (name != "$oid" && name != "$numberDecimal" && name != "$uuid") return false;
  json.value(only.value);
  return true;
}

void put_plain(JsonWriter& json, JsonView value) {
  if (value.is_array()) {
    json.begin_array();
    for (const auto element : value.elements()) put_plain(json, element);
    json.end_array();
  } else if (!value.is_object()) {
    json.value(value);
  } else if (value.size() != 1 || !put_unwrapped(json, *value.members().begin())) {
    json.begin_object();
    for (const auto& member : value.members()) put_plain(json.key(member.name.as_string()), member.value);
    json.end_object();
  }
}

}  // namespace

bool is_mongo_record(JsonView record) {
  const auto id = record["_id"];
  return record["__v"] || (id.is_object() && id.text().starts_with(R"({"$)"));
}

std::string from_mongo(JsonView record) {
  return json_object([&](JsonWriter& json) {
    for (const auto& member : record.members()) {
      const auto name = member.name.as_string();
      put_plain(json.key(name.starts_with('_') && name != "_id" ? "mongo" + name : name), member.value);
    }
  });
}

}  // namespace sectional
