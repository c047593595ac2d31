#include "cli/records/fields.hpp"

#include <fmt/format.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/common/console.hpp"

namespace sectional {
namespace {

constexpr std::size_t kListedFields = 30;

JsonView find_folded(JsonView object, std::string_view path) {
  std::string scratch;
  for (const auto& member : object.members()) {
    const auto name = fold_name(member.name.as_string(scratch));
    if (name == path) return member.value;
    if (member.value.is_object() && path.starts_with(name) && path[name.size()] == '.') {
      if (const auto value = find_folded(member.value, path.substr(name.size() + 1))) return value;
    }
  }
  return {};
}

JsonView find_exact(JsonView object, std::string_view path) {
  if (const auto value = object[path]) return value;
  const auto dot = path.find('.');
  return object && dot != std::string_view::npos ? find_exact(object[path.substr(0, dot)], path.substr(dot + 1))
                                                 : JsonView();
}

}  // namespace

std::string fold_name(std::string_view name) {
  std::string folded;
  name = trim(name);
  if (std::ranges::all_of(name, [](unsigned char next) { return next < 0x80; })) {
    folded = lower_case(name);
  } else {
    icu::UnicodeString::fromUTF8({name.data(), static_cast<int>(name.size())}).foldCase().toUTF8String(folded);
  }
  std::ranges::replace_if(folded, [](char next) { return next == ' ' || next == '-'; }, '_');
  return folded;
}

FieldName::FieldName(std::string_view text) : text_(text), folded_(fold_name(text)) {}

JsonView FieldName::in(JsonView record) const {
  const auto value = find_exact(record, text_);
  return value ? value : find_folded(record, folded_);
}

std::string describe_fields(JsonView record) {
  std::vector<std::string> names;
  auto add = [&](std::string_view name, JsonView /*value*/) {
    if (names.size() <= kListedFields) names.push_back(names.size() < kListedFields ? in_quotes(name) : "and more");
  };
  std::string path;
  for_each_field(record, path, add);
  if (names.empty()) return "The first record has no fields.";
  return fmt::format("The first record has {}.", fmt::join(names, ", "));
}

std::optional<std::string> id_text(JsonView value) {
  if (value.is_string()) return value.text().size() > 2 ? std::optional(value.as_string()) : std::nullopt;
  if (!value.is_number() && !value.is_bool()) return std::nullopt;
  const auto text = value.text();
  const auto point = text.find('.');
  const bool whole = point != text.npos && text.find_first_not_of('0', point + 1) == text.npos;
  return std::string(whole ? text.substr(0, point) : text);
}

KeyFields::KeyFields(std::string_view list, std::string_view option) {
  for_each_piece(list, ',', [&](std::string_view name) { fields_.emplace_back(trim(name)); });
  if (fields_.empty()) throw Error::bad_request(fmt::format("{} needs the name of a field.", option));
}

std::optional<std::string> KeyFields::key_of(JsonView record) const {
  std::string key;
  for (const auto& field : fields_) {
    const auto part = id_text(field.in(record));
    if (!part) return std::nullopt;
    if (!key.empty()) key += '-';
    key += *part;
  }
  return key;
}

}  // namespace sectional
