#include "query/mango/parse/projection.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"

namespace sectional::mango {

std::optional<Projection> Projection::parse(JsonView list, Budget& budget) {
  constexpr std::size_t kMaxFields = 250'000;
  if (!list.is_array()) {
    throw Error::invalid("invalid_fields", "Fields must be an array of strings, not: " + excerpt(list.text()));
  }
  std::optional<Projection> projection;
  std::size_t names = 0;
  for (const auto item : list.elements()) {
    budget.spend_bytes(item.text().size());
    if (!item.is_string())
      throw Error::invalid("invalid_field", "Invalid JSON for field spec: " + excerpt(item.text()));
    if (!projection) projection.emplace();
    projection->add(parse_field_path(item.as_string()));
    if (std::max(++names, projection->fields().size()) > kMaxFields) {
      throw Error::invalid("invalid_fields", "`fields` names too many fields.");
    }
  }
  return projection;
}

void Projection::add(const FieldPath& path) {
  const auto last = fields_.add(path);
  for (auto field = static_cast<FieldId>(parts_.size()); field < fields_.size(); ++field) {
    parts_.push_back({json_string(fields_[field].name) + ':'});
    parts_[fields_[field].parent].children.push_back(field);
  }
  parts_[last].selected = true;
}

void Projection::write(std::string& out, std::span<const JsonView> values) const {
  if (!write_members(out, kRootField, values)) out += "{}";
}

/// Appends nothing, and returns false, if the object would be empty.
bool Projection::write_members(std::string& out, FieldId parent, std::span<const JsonView> values) const {
  const auto start = out.size();
  for (const auto field : parts_[parent].children) {
    const auto before = out.size();
    out += before == start ? '{' : ',';
    out += parts_[field].label;
    if (selects(field) && values[field]) {
      out += values[field].text();
    } else if (!write_members(out, field, values)) {
      out.resize(before);
    }
  }
  if (out.size() == start) return false;
  out += '}';
  return true;
}

}  // namespace sectional::mango
