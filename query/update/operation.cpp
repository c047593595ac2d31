#include "query/update/operation.hpp"

#include <array>

#include "base/json/json_writer.hpp"
#include "base/json/misspelled_members.hpp"
#include "base/near_miss.hpp"

namespace sectional::update {
namespace {

using Kind = Operation::Kind;

constexpr auto kStepNames = std::to_array<std::string_view>({"patch", "put", "delete", "check", "get"});

std::optional<bool> flag_in(JsonView object, const std::string& name) {
  const auto value = object[name];
  if (value && !value.is_bool()) throw Error::bad_request("`" + name + "` must be true or false.");
  return value ? std::optional(value.is_true()) : std::nullopt;
}

std::optional<mango::Selector> selector_in(JsonView object, const std::string& name, Budget& budget) {
  const auto value = object[name];
  if (!value) return std::nullopt;
  if (!value.is_object()) throw Error::bad_request("`" + name + "` must be a selector, which is an object.");
  auto selector = mango::Selector::parse_query(value, budget);
  if (selector.has_text()) throw Error::bad_request("`" + name + "` cannot use $text.");
  return selector;
}

Patch update_in(JsonView object, std::size_t max_depth, Budget& budget) {
  const auto update = object["update"];
  budget.spend(update.text().size() / 16);
  return Patch::parse(update, Patch::Format::operators, max_depth);
}

Operation parse_patch(JsonView json, std::size_t max_depth, Budget& budget) {
  return {Kind::patch, update_in(json, max_depth, budget), selector_in(json, "if", budget),
          flag_in(json, "upsert") == true};
}

/// The id and the revision that an object's members of these names give.
DocumentInput target_in(JsonView object, const std::string& id, const std::string& rev) {
  DocumentInput target;
  if (const auto value = object[id]) {
    if (!value.is_string()) throw Error::bad_request("`" + id + "` must be a string.");
    target.id = value.as_string();
  }
  if (const auto value = object[rev]) target.revisions = RevisionPath::of(Revision::parse(value.string_or("")));
  return target;
}

Step parse_put(JsonView json, Budget& budget) {
  require_known_members("An operation", json, {"op", "doc", "overwrite", "if"});
  if (!json["doc"].is_object()) throw Error::bad_request("`doc` must be a document.");
  return {{flag_in(json, "overwrite") == true ? Kind::overwrite : Kind::put, {}, selector_in(json, "if", budget)},
          DocumentInput::parse(json["doc"])};
}

Step parse_step(JsonView json, std::size_t max_depth, Budget& budget) {
  budget.spend_bytes(json.text().size());
  if (!json["op"].is_string()) throw Error::bad_request("It needs `op`: patch, put, delete, check or get.");
  const auto name = json["op"].as_string();
  refuse_unknown("`op`", name, kStepNames);
  if (name == "put") return parse_put(json, budget);
  Step step;
  if (name == "patch") {
    require_known_members("An operation", json, {"op", "id", "rev", "update", "if", "upsert"});
    step.operation = parse_patch(json, max_depth, budget);
  } else if (name == "delete") {
    require_known_members("An operation", json, {"op", "id", "rev", "if"});
    step.operation = {Kind::remove, {}, selector_in(json, "if", budget)};
  } else if (name == "check") {
    require_known_members("An operation", json, {"op", "id", "rev", "if", "exists"});
    step.operation = {Kind::check, {}, selector_in(json, "if", budget), false, flag_in(json, "exists")};
    if (step.operation.exists == false && (json["rev"] || json["if"]))
      throw Error::bad_request("A document that must not exist can have no `rev` or `if`.");
  } else {
    require_known_members("An operation", json, {"op", "id"});
  }
  step.document = target_in(json, "id", "rev");
  if (!step.document.id) throw Error::bad_request("It needs `id`.");
  return step;
}

}  // namespace

Step parse_patch_request(JsonView body, Patch::Format format, std::size_t max_depth, Budget& budget) {
  if (format == Patch::Format::operators) {
    require_known_members("The body of a PATCH", body, {"update", "if", "upsert"});
    return {parse_patch(body, max_depth, budget)};
  }
  budget.spend_bytes(body.text().size());
  const auto changes = json_object([&](JsonWriter& json) {
    for (const auto& member : body.members()) {
      if (!member.name.equals("_id") && !member.name.equals("_rev")) json.raw(member.text());
    }
  });
  return {{Kind::patch, Patch::parse(body.is_object() ? JsonView(changes) : body, format, max_depth)},
          target_in(body, "_id", "_rev")};
}

std::vector<Step> parse_transaction(JsonView body, std::size_t max_depth, Budget& budget) {
  require_known_members("A transaction", body, {"operations"});
  const auto operations = body["operations"];
  if (!operations.is_array()) throw Error::bad_request("`operations` must be an array.");
  budget.spend_bytes(operations.text().size());
  if (operations.size() > kMostTransactionSteps)
    throw Error::too_large("A transaction has at most " + std::to_string(kMostTransactionSteps) + " operations.");
  std::vector<Step> steps;
  for (const auto json : operations.elements()) {
    try {
      steps.push_back(parse_step(json, max_depth, budget));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::invalid) throw;
      throw Error::invalid(error.name(), "In operations[" + std::to_string(steps.size()) + "]: " + error.reason());
    }
  }
  return steps;
}

Operation parse_bulk_update(JsonView body, std::size_t max_depth, Budget& budget) {
  require_known_members("A bulk update", body, {"selector", "update", "delete", "dry_run"});
  flag_in(body, "dry_run");
  auto selector = selector_in(body, "selector", budget);
  if (!selector) throw Error::bad_request("A bulk update needs a `selector`. `{}` matches every document.");
  const bool deletes = flag_in(body, "delete") == true;
  if (deletes == static_cast<bool>(body["update"]))
    throw Error::bad_request("A bulk update needs either `update` or `\"delete\": true`.");
  if (deletes) return {Kind::remove, {}, std::move(selector)};
  return {Kind::patch, update_in(body, max_depth, budget), std::move(selector)};
}

}  // namespace sectional::update
