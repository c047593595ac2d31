#include "http/request/options.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/json/json_parse.hpp"
#include "base/text.hpp"

namespace sectional {

void Options::add(const Target& target) {
  for (const auto& [name, value] : target.parameters) entries_.push_back({name, value, false});
}

void Options::add(JsonView object) {
  if (object && !object.is_object()) throw Error::bad_request("Request body must be a JSON object");
  for (const auto& [name, value] : object.members()) {
    entries_.push_back({name.text().substr(1, name.text().size() - 2), value.text(), true});
  }
}

const Options::Entry* Options::find(Names names) const {
  const auto found = std::find_if(entries_.rbegin(), entries_.rend(), [&](const Entry& entry) {
    return std::ranges::find(names, entry.name) != names.end();
  });
  return found == entries_.rend() ? nullptr : &*found;
}

std::optional<std::string> Options::text(Names names) const {
  const auto* entry = find(names);
  if (entry == nullptr || (entry->is_json && entry->value == "null")) return std::nullopt;
  const JsonView json(entry->value);
  return entry->is_json && json.is_string() ? json.as_string() : std::string(entry->value);
}

std::optional<bool> Options::flag(std::string_view name) const {
  const auto value = text({name});
  if (!value) return std::nullopt;
  const auto word = lower_case(*value);
  if (word == "true" || word == "false") return word == "true";
  throw Error::query_parse("Invalid boolean parameter `" + std::string(name) + "`: \"" + excerpt(*value) + '"');
}

std::optional<std::uint64_t> Options::count(std::string_view name) const {
  const auto* entry = find({name});
  if (entry == nullptr || (entry->is_json && entry->value == "null")) return std::nullopt;
  const auto number = parse_integer<std::int64_t>(entry->value);
  if (number && *number >= 0) return *number;
  throw Error::query_parse(std::string("Invalid value for ") + (number ? "positive " : "") + "integer: \"" +
                           excerpt(entry->value) + "\" (`" + std::string(name) + "`)");
}

std::optional<std::string> Options::json(Names names) const {
  const auto* entry = find(names);
  if (entry == nullptr) return std::nullopt;
  return entry->is_json ? std::string(entry->value) : parse_json(entry->value, max_json_depth_);
}

}  // namespace sectional
