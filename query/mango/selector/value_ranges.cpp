#include "query/mango/selector/value_ranges.hpp"

#include <unicode/ucol.h>
#include <unicode/uniset.h>
#include <unicode/usetiter.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/json/json_writer.hpp"
#include "model/collation.hpp"

namespace sectional::mango {
namespace {

/// The most listed ids that each get a range. It exceeds `kMaxRanges`, since an id costs one look-up on one shard.
constexpr std::size_t kMaxListedIds = 100'000;

/// The characters whose collation weight depends on what follows them, such as Thai's leading vowels or a Cyrillic
/// letter before a breve, and the combining marks that may stand between.
const icu::UnicodeSet& unsettled_characters() {
  static const icu::UnicodeSet characters = [] {
    UErrorCode status = U_ZERO_ERROR;
    const icu::LocalUCollatorPointer collator(ucol_open("", &status));
    icu::UnicodeSet contractions;
    ucol_getContractionsAndExpansions(collator.getAlias(), contractions.toUSet(), nullptr, 0, &status);
    icu::UnicodeSet found(icu::UnicodeString(u"[:^ccc=0:]"), status);
    if (U_FAILURE(status)) throw Error::internal("collation_error", u_errorName(status));
    for (icu::UnicodeSetIterator next(contractions); next.next() != 0;) {
      const auto& text = next.getString();
      found.addAll(text.tempSubString(0, text.moveIndex32(text.length(), -1)));
    }
    return found;
  }();
  return characters;
}

ValueRange with_key_prefix(std::string prefix) {
  auto end = *key_after_prefix(prefix);
  return {std::move(prefix), std::move(end)};
}

ValueRange strings_beginning(std::string_view prefix, bool by_bytes) {
  std::string key;
  if (by_bytes) {
    put_value_key(key, JsonView(json_string(prefix)), true);
    key.resize(key.size() - 2);
    return with_key_prefix(std::move(key));
  }
  const auto settled =
      unsettled_characters().spanBackUTF8(prefix.data(), static_cast<std::int32_t>(prefix.size()), USET_SPAN_CONTAINED);
  put_collation_key(key, JsonView(json_string(prefix.substr(0, static_cast<std::size_t>(settled)))));
  // A sort key starts with the weights of the base letters, which a longer string only adds to. Byte 01 ends them.
  key.resize(key.find('\x01'));
  return with_key_prefix(std::move(key));
}

ValueRanges united(ValueRanges ranges, Budget& budget) {
  budget.spend(ranges.size());
  std::ranges::sort(ranges, {}, &ValueRange::begin);
  ValueRanges merged;
  for (auto& range : ranges) {
    if (merged.empty() || range.begin >= merged.back().end) {
      merged.push_back(std::move(range));
    } else if (range.end > merged.back().end) {
      merged.back().end = std::move(range.end);
      merged.back().high = range.high;
    }
  }
  return merged;
}

ValueRange compared(const Condition& test) {
  auto point = ValueRange::only(test.argument, test.by_bytes);
  switch (test.op) {
    case Operator::lt:
      return {.end = std::move(point.begin), .high = test.argument};
    case Operator::lte:
      return {.end = std::move(point.end), .high = test.argument};
    case Operator::gt:
      return {.begin = std::move(point.end), .low = test.argument};
    case Operator::gte:
      return {.begin = std::move(point.begin), .low = test.argument};
    default:
      return point;
  }
}

ValueRanges listed(const Condition& test, Budget& budget) {
  auto ranges = listed_values(test, test.by_bytes ? kMaxListedIds : kMaxRanges, budget);
  // Any array may hold a listed value.
  if (!ranges.empty() && !test.by_bytes) ranges.push_back(ValueRange::of_type(JsonType::array));
  return united(std::move(ranges), budget);
}

AllowedValues allowed_by_test(const Condition& test, Budget& budget) {
  switch (test.op) {
    case Operator::eq:
    case Operator::lt:
    case Operator::lte:
    case Operator::gt:
    case Operator::gte:
      budget.spend_bytes(test.argument.text().size());
      return ValueRanges{compared(test)};
    case Operator::in:
      return listed(test, budget);
    case Operator::begins_with: {
      auto range = strings_beginning(test.argument.as_string(), test.by_bytes);
      range.low = test.argument;
      return ValueRanges{std::move(range)};
    }
    case Operator::regex:
      if (test.regex->literal_prefix().empty()) return std::nullopt;
      return ValueRanges{strings_beginning(test.regex->literal_prefix(), test.by_bytes)};
    case Operator::size:
    case Operator::all:
    case Operator::elem_match:
    case Operator::all_match:
      return ValueRanges{ValueRange::of_type(JsonType::array)};
    default:
      return std::nullopt;
  }
}

/// The least id whose key is not below `key`, if there is one.
std::optional<std::string> least_id_from(std::string_view key) {
  const auto strings = ValueRange::of_type(JsonType::string);
  if (key < strings.begin) return "";
  if (key >= strings.end) return std::nullopt;
  std::string id;
  for (std::size_t at = 1; at < key.size(); ++at) {
    if (key.substr(at, 2) == std::string_view("\0\1", 2)) return at + 2 == key.size() ? id : key_after(id);
    id += key[at];
    if (key[at] == '\0') ++at;
  }
  return id;
}

std::optional<ElementValues> elements_by_test(const Condition& test, std::span<const FieldPath> paths, Budget& budget) {
  if (test.op == Operator::elem_match || test.op == Operator::all_match) {
    const auto& [fields, root] = *test.inner;
    ElementValues values;
    for (const auto& path : paths) {
      const auto field = fields.find(path);
      if (!field || (*field != kRootField && !requires_field(root, *field, budget))) return std::nullopt;
      values.push_back(allowed_values(root, *field, budget));
    }
    return values;
  }
  if (paths.size() != 1 || !paths.front().empty() || test.values.empty()) return std::nullopt;
  if (test.op == Operator::in) return ElementValues{listed_values(test, kMaxRanges, budget)};
  // `$all` with one array also matches that array itself.
  if (test.op != Operator::all || (test.values.size() == 1 && test.values.front().is_array())) return std::nullopt;
  return ElementValues{ValueRanges{ValueRange::only(test.values.front(), false)}};
}

std::optional<ElementValues> elements_by_branches(const Condition& any, FieldId array, std::span<const FieldPath> paths,
                                                  Budget& budget) {
  ElementValues all(paths.size(), ValueRanges());
  for (const auto& branch : any.children) {
    auto values = element_values(conjuncts_of(branch), array, paths, budget);
    if (!values) return std::nullopt;
    for (std::size_t at = 0; at < all.size(); ++at) {
      auto& allowed = (*values)[at];
      if (!allowed) all[at].reset();
      if (all[at]) std::ranges::move(*allowed, std::back_inserter(*all[at]));
    }
  }
  for (auto& allowed : all) {
    if (allowed) allowed = united(std::move(*allowed), budget);
  }
  return all;
}

/// Greater for values that are likely to be rarer. It compares path by path: single values, then ranges, then anything.
std::vector<int> narrowness(const ElementValues& values) {
  std::vector<int> ranks;
  for (const auto& allowed : values)
    ranks.push_back(!allowed ? 0 : std::ranges::all_of(*allowed, &ValueRange::is_point) ? 2 : 1);
  return ranks;
}

}  // namespace

void put_value_key(std::string& out, JsonView value, bool by_bytes) {
  if (!by_bytes) return put_collation_key(out, value);
  if (!value.is_string()) return put_collation_key(out, JsonView("null"));
  std::string scratch;
  out += type_key_prefix(JsonType::string);
  put_ordered(out, value.as_string(scratch));
}

ValueRange ValueRange::only(JsonView value, bool by_bytes) {
  std::string key;
  put_value_key(key, value, by_bytes);
  auto end = key + '\xff';
  return {std::move(key), std::move(end), value, value};
}

ValueRange ValueRange::of_type(JsonType type) {
  return with_key_prefix(type_key_prefix(type));
}

KeyRange ValueRange::ids() const {
  auto first = least_id_from(begin);
  return first ? KeyRange{std::move(*first), least_id_from(end)} : KeyRange::none();
}

ValueRanges listed_values(const Condition& list, std::size_t limit, Budget& budget) {
  const auto& values = list.values;
  const auto stride = (values.size() + limit - 1) / limit;
  ValueRanges ranges;
  for (std::size_t first = 0; first < values.size(); first += stride) {
    const auto last = values[std::min(first + stride, values.size()) - 1];
    budget.spend_bytes(values[first].text().size() + last.text().size());
    auto& range = ranges.emplace_back(ValueRange::only(values[first], list.by_bytes));
    if (stride == 1) continue;
    range.end = ValueRange::only(last, list.by_bytes).end;
    range.high = last;
  }
  return ranges;
}

AllowedValues intersect(AllowedValues a, AllowedValues b, Budget& budget) {
  if (!a) return b;
  if (!b) return a;
  budget.spend((a->size() + b->size()) / 8);
  ValueRanges shared;
  for (auto one = a->begin(), other = b->begin(); one != a->end() && other != b->end();) {
    const auto& starts_last = one->begin < other->begin ? *other : *one;
    auto& ends_first = one->end < other->end ? one : other;
    if (starts_last.begin < ends_first->end) {
      shared.push_back({starts_last.begin, ends_first->end, starts_last.low, ends_first->high});
    }
    ++ends_first;
  }
  return shared;
}

AllowedValues allowed_values(ConjunctionView conjuncts, FieldId field, Budget& budget) {
  if (conjuncts.size() < 2) return conjuncts.empty() ? std::nullopt : allowed_values(*conjuncts.front(), field, budget);
  // By halves, since each conjunct may split a range, and taking them in turn would then be quadratic.
  const auto half = conjuncts.size() / 2;
  budget.spend(half / 64);
  return intersect(allowed_values(conjuncts.first(half), field, budget),
                   allowed_values(conjuncts.subspan(half), field, budget), budget);
}

AllowedValues allowed_values(const Condition& condition, FieldId field, Budget& budget) {
  if (condition.op == Operator::all_of) return allowed_values(conjuncts_of(condition), field, budget);
  if (!condition.combines()) {
    return condition.field == field && !condition.negated ? allowed_by_test(condition, budget) : std::nullopt;
  }
  if (condition.op == Operator::none_of || condition.children.empty()) return std::nullopt;
  ValueRanges ranges;
  for (const auto& branch : condition.children) {
    auto allowed = allowed_values(branch, field, budget);
    if (!allowed) return std::nullopt;
    std::ranges::move(*allowed, std::back_inserter(ranges));
  }
  return united(std::move(ranges), budget);
}

// Two conditions may hold for different elements, so only one of them can count.
std::optional<ElementValues> element_values(ConjunctionView conjuncts, FieldId array, std::span<const FieldPath> paths,
                                            Budget& budget) {
  budget.spend(conjuncts.size() / 32);
  std::optional<ElementValues> best;
  for (const auto* condition : conjuncts) {
    std::optional<ElementValues> values;
    if (condition->op == Operator::any_of && !condition->children.empty()) {
      values = elements_by_branches(*condition, array, paths, budget);
    } else if (!condition->combines() && condition->field == array && !condition->negated) {
      values = elements_by_test(*condition, paths, budget);
    }
    if (values && (!best || narrowness(*values) > narrowness(*best))) best = std::move(values);
  }
  return best;
}

bool requires_field(const Condition& condition, FieldId field, Budget& budget) {
  const auto child_requires = [&](const Condition& child) { return requires_field(child, field, budget); };
  budget.spend(condition.children.size() / 32);
  switch (condition.op) {
    case Operator::all_of:
      return std::ranges::any_of(condition.children, child_requires);
    case Operator::any_of:
      return !condition.children.empty() && std::ranges::all_of(condition.children, child_requires);
    case Operator::none_of:
      return false;
    default:
      return condition.field == field && (condition.op != Operator::exists || condition.argument.is_true());
  }
}

bool matches_nothing(const Condition& condition) {
  if (condition.op == Operator::all_of) return std::ranges::any_of(condition.children, matches_nothing);
  return (condition.op == Operator::in || condition.op == Operator::all) && condition.values.empty() &&
         !condition.negated;
}

}  // namespace sectional::mango
