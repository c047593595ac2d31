#include "query/expiry/expiry_rules.hpp"

#include <cmath>

#include "base/bytes.hpp"
#include "base/json/misspelled_members.hpp"
#include "base/timestamp.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

constexpr std::int64_t kMostSecondsAfter = 10'000'000'000;

/// A selector that fails on a document, as a regular expression can, matches nothing: in doubt, the document stays.
bool is_selected(const mango::Selector& selector, JsonView document) {
  auto budget = Budget::unlimited();
  try {
    return selector.matches(document, budget);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::optional<double> milliseconds_in(JsonView value) {
  if (std::string scratch; value.is_string()) {
    const auto seconds = parse_strict_timestamp(value.as_string(scratch));
    return seconds ? std::optional(*seconds * 1000) : std::nullopt;
  }
  const auto number = value.is_number() ? value.as_double() : 0;
  if (number >= 1e9 && number <= 1e11) return number * 1000;
  if (number >= 1e12 && number <= 1e14) return number;
  return std::nullopt;
}

std::optional<WallTime> time_in(JsonView value) {
  // A time is rounded up, so that nothing expires early.
  const auto count = milliseconds_in(value);
  return count ? std::optional(wall_time(static_cast<std::int64_t>(std::ceil(*count)))) : std::nullopt;
}

ExpiryRow ExpiryRow::decode(std::string_view key, std::string_view value) {
  ByteReader reader(key);
  return {wall_time(reader.fixed64()), reader.rest(), ByteReader(value).varint()};
}

IndexRow ExpiryRow::encode() const {
  IndexRow row{keys::time(due).append(id)};
  put_varint(row.value, sequence);
  return row;
}

ExpiryRules::ExpiryRules(JsonView rules) : IndexDefinition(false, {"expiry", rules.text()}) {
  if (!rules.is_array()) throw Error::bad_request("`rules` must be an array.");
  if (rules.text().size() > kMostBytes) throw Error::too_large("The expiry rules have at most 16 KiB.");
  if (rules.size() > kMostRules)
    throw Error::bad_request("A database has at most " + std::to_string(kMostRules) + " expiry rules.");
  for (const auto rule : rules.elements()) rules_.push_back(parse_rule(rule));
}

ExpiryRules::Rule ExpiryRules::parse_rule(JsonView json) {
  require_known_members("An expiry rule", json, {"field", "after_seconds", "selector"});
  const auto name = json["field"].string_or("");
  if (name.empty()) throw Error::bad_request("An expiry rule needs `field`, the name of the field that holds a time.");
  const auto after = json["after_seconds"] ? json["after_seconds"].as_integer().value_or(-1) : 0;
  if (after < 0 || after > kMostSecondsAfter)
    throw Error::bad_request("`after_seconds` must be an integer from 0 to " + std::to_string(kMostSecondsAfter) + ".");
  Rule rule{fields_.add(mango::parse_field_path(name)), std::chrono::seconds(after)};
  if (const auto selector = json["selector"]) {
    if (!selector.is_object()) throw Error::bad_request("`selector` must be a JSON object.");
    rule.selector = mango::Selector::parse(selector);
  }
  needs_whole_document_ = needs_whole_document_ || rule.selector || name.starts_with('_');
  return rule;
}

std::optional<WallTime> ExpiryRules::due_time(const Document& document) const {
  const auto whole = needs_whole_document_ ? document_json(document, {.conflicts = true}) : "";
  const JsonView json(needs_whole_document_ ? whole : document.body);
  std::vector<JsonView> values(fields_.size());
  fields_.resolve(mango::kRootField, json, values);
  std::optional<WallTime> earliest;
  for (const auto& rule : rules_) {
    const auto time = time_in(values[rule.field]);
    if (!time || (earliest && *earliest <= *time + rule.after)) continue;
    if (!rule.selector || is_selected(*rule.selector, json)) earliest = *time + rule.after;
  }
  return earliest;
}

std::vector<std::vector<IndexRow>> ExpiryRules::rows_of(std::span<const Document> documents) const {
  std::vector<std::vector<IndexRow>> rows;
  rows.reserve(documents.size());
  for (const auto& document : documents) {
    auto& own = rows.emplace_back();
    if (const auto due = due_time(document)) own.push_back(ExpiryRow{*due, document.id, document.sequence}.encode());
  }
  return rows;
}

}  // namespace sectional
