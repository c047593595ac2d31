#include "query/mango/selector/field_set.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sectional::mango {
namespace {

/// The most that `couchdb/max_json_depth` can be.
constexpr std::size_t kMaxPathSteps = 1000;

Error invalid_field_name(std::string_view name) {
  return Error::invalid("invalid_field_name", "Invalid field name: " + excerpt(name));
}

}  // namespace

FieldPath parse_field_path(std::string_view name) {
  FieldPath path(1);
  for (std::size_t at = 0; at < name.size() && path.size() <= kMaxPathSteps; ++at) {
    if (name[at] == '.') {
      path.emplace_back();
      continue;
    }
    if (name[at] == '\\' && at + 1 < name.size()) ++at;
    path.back() += name[at];
  }
  if (path.size() > kMaxPathSteps || std::ranges::any_of(path, &std::string::empty)) throw invalid_field_name(name);
  return path;
}

std::string field_name(const FieldPath& path) {
  std::string name;
  for (const auto& step : path) {
    if (&step != path.data()) name += '.';
    for (const char next : step) {
      if (next == '.' || next == '\\' || (next == '$' && name.empty())) name += '\\';
      name += next;
    }
  }
  return name;
}

FieldId FieldSet::add(const FieldPath& path, FieldId parent) {
  if (fields_[parent].depth + path.size() > kMaxPathSteps) throw invalid_field_name(field_name(path));
  for (const auto& step : path) {
    const auto [place, added] = fields_[parent].children.try_emplace(step, static_cast<FieldId>(fields_.size()));
    const auto child = place->second;
    if (added) fields_.push_back({step, parent, fields_[parent].depth + 1, {}});
    parent = child;
  }
  return parent;
}

std::optional<FieldId> FieldSet::find(const FieldPath& path) const {
  auto id = kRootField;
  for (const auto& step : path) {
    const auto child = fields_[id].children.find(step);
    if (child == fields_[id].children.end()) return std::nullopt;
    id = child->second;
  }
  return id;
}

FieldPath FieldSet::path(FieldId id) const {
  FieldPath steps;
  for (; id != kRootField; id = fields_[id].parent) steps.push_back(fields_[id].name);
  std::ranges::reverse(steps);
  return steps;
}

void FieldSet::replace(FieldId id, JsonView value, std::span<JsonView> values) const {
  for (const auto& [name, child] : fields_[id].children) replace(child, {}, values);
  resolve(id, value, values);
}

void FieldSet::resolve(FieldId id, JsonView value, std::span<JsonView> values) const {
  values[id] = value;
  const auto& children = fields_[id].children;
  auto wanted = children.size();
  if (wanted == 0) return;

  const auto was_last_wanted = [&](std::string_view name, JsonView item) {
    const auto child = children.find(name);
    if (child == children.end()) return false;
    resolve(child->second, item, values);
    return --wanted == 0;
  };
  std::string scratch;
  for (const auto& member : value.members()) {
    if (was_last_wanted(member.name.as_string(scratch), member.value)) return;
  }
  std::size_t place = 0;
  for (const auto element : value.elements()) {
    if (was_last_wanted(std::to_string(place++), element)) return;
  }
}

}  // namespace sectional::mango
