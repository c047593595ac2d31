#include "query/mango/selector/selector.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "query/mango/selector/condition.hpp"

namespace sectional::mango {
namespace {

/// A parsed condition takes tens of times the bytes of its text. Values in lists don't count.
constexpr std::size_t kMaxConditions = 250'000;
/// Dotted names repeat their prefixes, so the normalised form can be far longer than the selector.
constexpr std::size_t kMaxNormalisedBytes = 64 << 20;

Error invalid_selector(const std::string& reason) {
  return Error::invalid("invalid_selector", reason);
}

Error missing_field_name() {
  return invalid_selector("One or more conditions is missing a field name.");
}

Error bad_argument(std::string_view name, JsonView argument, std::string_view expected) {
  return Error::invalid("bad_arg", "Bad argument for operator " + std::string(name) + ": " + excerpt(argument.text()) +
                                       ". It takes " + std::string(expected) + ".");
}

Operator operator_named(std::string_view name) {
  for (auto op = Operator::all_of; op <= Operator::text; op = static_cast<Operator>(static_cast<int>(op) + 1)) {
    if (operator_name(op) == name) return op;
  }
  constexpr std::array<std::string_view, 5> kUnsupported{"$where", "$geoWithin", "$geoIntersects", "$near",
                                                         "$nearSphere"};
  if (std::ranges::count(kUnsupported, name) > 0) {
    throw Error::invalid("not_supported", "Unsupported operator: " + std::string(name));
  }
  throw Error::invalid("invalid_operator", "Invalid operator: " + excerpt(name));
}

constexpr std::string_view kSelectorArgument = "a selector, which is an object";

/// Describes the argument that the operator expects, for an error message. Empty if `argument` is acceptable.
std::string_view unmet_expectation(Operator op, JsonView argument) {
  switch (op) {
    case Operator::all_of:
    case Operator::any_of:
    case Operator::none_of:
    case Operator::in:
    case Operator::nin:
    case Operator::all:
      return argument.is_array() ? "" : "an array";
    case Operator::exists:
      return argument.is_bool() ? "" : "true or false";
    case Operator::type:
    case Operator::regex:
    case Operator::begins_with:
      return argument.is_string() ? "" : "a string";
    case Operator::size:
      return argument.as_integer().value_or(-1) >= 0 ? "" : "a whole number, 0 or more";
    case Operator::mod:
      return argument.size() == 2 && argument.at(0).as_integer().value_or(0) != 0 && argument.at(1).as_integer()
                 ? ""
                 : "[divisor, remainder], both whole numbers, and a divisor other than 0";
    case Operator::elem_match:
    case Operator::all_match:
    case Operator::key_map_match:
      return argument.is_object() ? "" : kSelectorArgument;
    case Operator::text:
      return argument.is_string() || argument.is_number() || argument.is_bool() ? ""
                                                                                : "a string, a number or a boolean";
    default:
      return "";
  }
}

void negate(Condition& test) {
  constexpr std::array<std::pair<Operator, Operator>, 4> kOpposites{{{Operator::eq, Operator::ne},
                                                                     {Operator::lt, Operator::gte},
                                                                     {Operator::gt, Operator::lte},
                                                                     {Operator::in, Operator::nin}}};
  for (const auto& [one, other] : kOpposites) {
    if (test.op != one && test.op != other) continue;
    test.op = test.op == one ? other : one;
    return;
  }
  if (test.op == Operator::exists) {
    test.argument = JsonView(test.argument.is_true() ? "false" : "true");
  } else {
    test.negated = true;
  }
}

/// Adds `child` to an `all_of` or `any_of`. A child with the same operator is flattened into `parent`.
void adopt(Condition& parent, Condition child) {
  if (child.op != parent.op || child.children.empty()) return parent.children.push_back(std::move(child));
  std::ranges::move(child.children, std::back_inserter(parent.children));
}

Condition simplified(Condition combination) {
  if (combination.children.size() == 1) return std::move(combination.children.front());
  return combination;
}

/// An `$eq` test that the branch requires, or null. It must be on `field`, if that is given.
const Condition* equality_in(const Condition& branch, std::optional<FieldId> field) {
  const auto tests = branch.op == Operator::all_of ? std::span(branch.children) : std::span(&branch, 1);
  const auto found = std::ranges::find_if(tests, [&](const Condition& test) {
    return test.op == Operator::eq && test.field == field.value_or(test.field);
  });
  return found == tests.end() ? nullptr : &*found;
}

/// Sorts the branches of each large `any_of` by the value that they need a field to equal, and fills in its `values`.
void sort_branches(Condition& condition, Budget& budget) {
  constexpr std::size_t kWide = 32;
  auto& branches = condition.children;
  for (auto& branch : branches) sort_branches(branch, budget);
  if (condition.op != Operator::any_of || branches.size() < kWide) return;
  const auto* first = equality_in(branches.front(), std::nullopt);
  if (first == nullptr) return;
  condition.field = first->field;
  condition.by_bytes = first->by_bytes;

  std::vector<std::pair<JsonView, Condition*>> keyed;
  std::vector<Condition*> others;
  for (auto& branch : branches) {
    if (const auto* equality = equality_in(branch, condition.field)) {
      keyed.emplace_back(equality->argument, &branch);
    } else {
      others.push_back(&branch);
    }
  }
  std::ranges::stable_sort(keyed, [&](const auto& a, const auto& b) {
    budget.spend_bytes(std::min(a.first.text().size(), b.first.text().size()));
    return condition.compare(a.first, b.first) < 0;
  });
  std::vector<Condition> sorted;
  sorted.reserve(branches.size());
  for (const auto& [value, branch] : keyed) {
    condition.values.push_back(value);
    sorted.push_back(std::move(*branch));
  }
  for (auto* branch : others) sorted.push_back(std::move(*branch));
  branches = std::move(sorted);
}

/// What the parsers of a selector and of its inner predicates share.
struct Progress {
  Budget& budget;
  std::size_t conditions = 0;
  bool has_text = false;
};

/// Parses one predicate. At the level of the document a negation moves down to the tests, so that a missing field fails
/// `$not` as it fails `$ne`. Inside `$elemMatch`, `$allMatch` and `$keyMapMatch`, a negation simply inverts the result.
/// Both are as in CouchDB.
class Parser {
 public:
  Parser(FieldSet& fields, Progress& progress, bool of_document)
      : fields_(fields), progress_(progress), of_document_(of_document) {}

  Condition parse(JsonView json, FieldId field, bool negated) {
    if (json.members().empty()) return test(Operator::eq, json, field, negated);
    Condition combination{negated ? Operator::any_of : Operator::all_of};
    for (const auto& member : json.members()) adopt(combination, parse_member(member, field, negated));
    return simplified(std::move(combination));
  }

 private:
  Condition parse_member(const JsonMember& member, FieldId field, bool negated) {
    std::string scratch;
    const auto name = member.name.as_string(scratch);
    const auto argument = member.value;
    progress_.budget.spend_bytes(member.text().size());
    if (name.empty()) throw missing_field_name();
    if (!name.starts_with('$')) return parse(argument, fields_.add(parse_field_path(name), field), negated);

    if (name == "$not") {
      if (!argument.is_object()) throw bad_argument(name, argument, kSelectorArgument);
      return of_document_ ? parse(argument, field, !negated) : inverse(parse(argument, field, false));
    }
    const auto op = operator_named(name);
    if (const auto expected = unmet_expectation(op, argument); !expected.empty()) {
      throw bad_argument(name, argument, expected);
    }
    if (op == Operator::all_of || op == Operator::any_of) return combine(op, argument, field, negated);
    if (op != Operator::none_of) return test(op, argument, field, negated);
    if (of_document_ || argument.elements().empty()) return combine(Operator::any_of, argument, field, !negated);
    return inverse(combine(Operator::any_of, argument, field, false));
  }

  static Condition inverse(Condition condition) {
    Condition none{Operator::none_of};
    none.children.push_back(std::move(condition));
    return none;
  }

  Condition combine(Operator op, JsonView list, FieldId field, bool negated) {
    count_condition();
    Condition combination{(op == Operator::all_of) != negated ? Operator::all_of : Operator::any_of};
    for (const auto element : list.elements()) adopt(combination, parse(element, field, negated));
    return combination;
  }

  Condition test(Operator op, JsonView argument, FieldId field, bool negated) {
    count_condition();
    Condition condition{.op = op, .field = field, .argument = argument};
    condition.by_bytes = of_document_ && fields_[field].depth == 1 && fields_[field].name == "_id";
    if (op == Operator::in || op == Operator::nin || op == Operator::all) {
      sort_values(condition);
    } else if (op == Operator::regex) {
      progress_.budget.spend(argument.text().size());
      condition.regex = std::make_unique<Regex>(argument.as_string());
    } else if (op == Operator::elem_match || op == Operator::all_match || op == Operator::key_map_match) {
      auto inner = std::make_unique<Predicate>();
      inner->root = Parser(inner->fields, progress_, false).parse(argument, kRootField, false);
      sort_branches(inner->root, progress_.budget);
      condition.inner = std::move(inner);
    } else if (op == Operator::text) {
      if (!of_document_ || field != kRootField) throw Error::invalid("bad_field", "$text cannot apply to a field.");
      progress_.has_text = true;
    }
    if (negated) negate(condition);
    return condition;
  }

  void sort_values(Condition& condition) {
    auto& values = condition.values;
    for (const auto element : condition.argument.elements()) values.push_back(element);
    std::ranges::sort(values, [&](JsonView a, JsonView b) {
      progress_.budget.spend_bytes(std::min(a.text().size(), b.text().size()));
      return condition.compare(a, b) < 0;
    });
    const auto repeats =
        std::ranges::unique(values, [&](JsonView a, JsonView b) { return condition.compare(a, b) == 0; });
    values.erase(repeats.begin(), repeats.end());
  }

  void count_condition() {
    progress_.budget.spend();
    if (++progress_.conditions + fields_.size() / 2 <= kMaxConditions) return;
    throw invalid_selector("The selector has too many conditions or fields. Use $in for a list of values.");
  }

  FieldSet& fields_;
  Progress& progress_;
  bool of_document_;
};

void put_condition(std::string& out, const FieldSet& fields, const Condition& condition) {
  if (out.size() > kMaxNormalisedBytes) throw invalid_selector("The selector is too large to show.");
  JsonWriter json(out);
  json.begin_object();
  if (condition.combines()) {
    json.key(operator_name(condition.op)).begin_array();
    for (const auto& child : condition.children) put_condition(json.next_value(), fields, child);
    json.end_array().end_object();
    return;
  }
  if (condition.field != kRootField) json.key(field_name(fields.path(condition.field))).begin_object();
  if (condition.negated) json.key("$not").begin_object();
  json.key(operator_name(condition.op));
  if (condition.inner) {
    put_condition(json.next_value(), condition.inner->fields, condition.inner->root);
  } else {
    json.value(condition.argument);
  }
  if (condition.negated) json.end_object();
  if (condition.field != kRootField) json.end_object();
  json.end_object();
}

}  // namespace

struct Selector::State {
  std::string text;
  Predicate predicate;
  bool has_text = false;
};

Selector Selector::parse(JsonView json) {
  auto budget = Budget::unlimited();
  auto selector = parse_query(json, budget);
  if (selector.has_text()) throw invalid_selector("$text works only in the selector of a _find.");
  return selector;
}

Selector Selector::parse_query(JsonView json, Budget& budget) {
  if (!json.is_object()) {
    throw Error::invalid("invalid_selector_json", "Selector must be a JSON object, not: " + excerpt(json.text()));
  }
  auto state = std::make_shared<State>();
  if (json.members().empty()) return Selector(std::move(state));

  state->text = json.text();
  Progress progress{budget};
  auto& root = state->predicate.root;
  root = Parser(state->predicate.fields, progress, true).parse(JsonView(state->text), kRootField, false);
  sort_branches(root, budget);
  state->has_text = progress.has_text;
  if (!root.combines() && root.op != Operator::text && root.field == kRootField) throw missing_field_name();
  if (root.combines() && root.children.empty()) {
    // As in CouchDB, an empty `$and` or `$or` is ignored beside other conditions, and matches nothing alone.
    root = {.op = Operator::in, .field = state->predicate.fields.add({"_id"}), .argument = JsonView("[]")};
  }
  return Selector(std::move(state));
}

bool Selector::matches(JsonView document, Budget& budget) const {
  return Matcher(state_->predicate, budget).matches(document);
}

std::string_view Selector::json() const {
  return state_->text.empty() ? std::string_view("{}") : state_->text;
}

bool Selector::has_text() const {
  return state_->has_text;
}

const Predicate& Selector::predicate() const {
  return state_->predicate;
}

std::string Selector::normalised() const {
  const auto& [fields, root] = state_->predicate;
  if (root.combines() && root.children.empty()) return "{}";
  std::string out;
  put_condition(out, fields, root);
  return out;
}

}  // namespace sectional::mango
