#include "query/update/patch.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/json/json_parse.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "query/update/path_tree.hpp"

namespace sectional::update {
namespace {

constexpr std::size_t kMostPathSteps = 100'000;

void refuse_special_member(std::string_view name) {
  if (name.starts_with('_'))
    throw Error::bad_request("A patch cannot change the special member `" + excerpt(name) + "`.");
}

void check_path(const mango::FieldPath& path, const FieldUpdate& update, std::size_t max_depth) {
  refuse_special_member(path.front());
  const auto is_positional = [](const std::string& step) { return step == "$" || step.starts_with("$["); };
  if (std::ranges::any_of(path, is_positional)) update.refuse("has a positional step. Name the element by its index.");
  const auto depth = path.size() + update.added_depth();
  const auto is_too_deep = [&](JsonView value) {
    if (!value.is_object() && !value.is_array()) return false;
    return depth == max_depth || parse_json_or_missing(value.text(), max_depth - depth).empty();
  };
  if (depth > max_depth || std::ranges::any_of(update.values(), is_too_deep))
    update.refuse("would nest the document more than " + std::to_string(max_depth) + " deep.");
}

PathTree parse_operators(JsonView json, std::size_t max_depth) {
  if (json.members().empty()) throw Error::bad_request("`update` must be an object with at least one operator.");
  PathTree tree;
  std::size_t steps = 0;
  for (const auto& [name, fields] : json.members()) {
    const auto op = operator_named(name.as_string());
    if (!fields.is_object()) throw Error::bad_request(name.as_string() + " takes an object of paths and operands.");
    for (const auto& [field, operand] : fields.members()) {
      FieldUpdate update(op, field.as_string(), operand);
      const auto path = mango::parse_field_path(update.path());
      if ((steps += path.size()) > kMostPathSteps)
        throw Error::too_large("The paths of a patch have at most " + std::to_string(kMostPathSteps) + " steps.");
      check_path(path, update, max_depth);
      tree.add(path, std::move(update));
    }
  }
  return tree;
}

void write_merged(std::string& out, JsonView target, JsonView patch, Budget& budget) {
  if (!patch.is_object()) return void(out += patch.text());
  budget.spend_bytes(target.text().size() + patch.text().size());
  std::map<std::string, JsonView, std::less<>> changes;
  for (const auto& [name, value] : patch.members()) changes.emplace(name.as_string(), value);
  JsonWriter json(out);
  json.begin_object();
  // Writes a member as its change leaves it, and returns false if no change is left for that name.
  const auto merge = [&](JsonView name, JsonView value) {
    std::string scratch;
    const auto change = changes.find(name.as_string(scratch));
    if (change == changes.end()) return false;
    budget.spend();
    if (!change->second.is_null())
      write_merged(json.next_value().append(name.text()) += ':', value, change->second, budget);
    changes.erase(change);
    return true;
  };
  for (const auto& member : target.members()) {
    if (!merge(member.name, member.value)) json.raw(member.text());
  }
  for (const auto& member : patch.members()) merge(member.name, {});
  json.end_object();
}

}  // namespace

struct Patch::State {
  std::string json;
  Format format = Format::operators;
  /// It points into `json`, and is empty for a merge patch.
  PathTree operators;
};

Patch Patch::parse(JsonView json, Format format, std::size_t max_depth) {
  const auto state = std::make_shared<State>(State{std::string(json.text()), format});
  if (format == Format::operators) {
    state->operators = parse_operators(JsonView(state->json), max_depth);
  } else if (json.is_object()) {
    for (const auto& member : json.members()) refuse_special_member(member.name.as_string());
  } else {
    throw Error::bad_request("A merge patch of a document must be a JSON object.");
  }
  return Patch(state);
}

std::string Patch::apply(JsonView body, bool is_insert, Budget& budget) const {
  if (state_->format == Format::operators) return state_->operators.apply(body, is_insert, budget);
  std::string out;
  write_merged(out, body, JsonView(state_->json), budget);
  return out;
}

const std::string& Patch::json() const {
  return state_->json;
}

Patch::Format Patch::format() const {
  return state_->format;
}

}  // namespace sectional::update
