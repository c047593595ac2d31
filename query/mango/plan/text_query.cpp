#include "query/mango/plan/text_query.hpp"

#include <algorithm>
#include <set>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "query/mango/index/text_index.hpp"
#include "query/mango/selector/value_ranges.hpp"

namespace sectional::mango {
namespace {

using search::BooleanQuery;
using search::Query;
/// A query that narrows the candidate documents. Unset means every document.
using Filter = std::optional<Query>;

/// Conditions past this many terms are left to the matcher. The rest of a search's terms are for `$text`.
constexpr std::size_t kMaxFilterTerms = search::kMaxQueryTerms / 2;
constexpr std::size_t kMaxListTerms = 128;

Query key_query(const TextPath& path, const ValueRange& range) {
  if (range.is_point()) return {search::TermQuery{path.key_field(), key_term(range.begin)}, 0};
  return {search::TermRangeQuery{path.key_field(), key_term(range.begin), key_term(range.end)}, 0};
}

Filter all_of(std::vector<Filter> filters) {
  BooleanQuery all;
  for (auto& filter : filters) {
    if (filter) all.must.push_back(std::move(*filter));
  }
  if (all.must.empty()) return std::nullopt;
  return all.must.size() == 1 ? std::move(all.must.front()) : Query{std::move(all)};
}

Filter any_of(std::vector<Filter> filters) {
  BooleanQuery any;
  for (auto& filter : filters) {
    if (!filter) return std::nullopt;
    any.should.push_back(std::move(*filter));
  }
  return Query{std::move(any)};
}

TextPath path_of(FieldId field, const FieldSet& fields, const TextPath& base) {
  return field == kRootField ? base : path_of(fields[field].parent, fields, base).child(fields[field].name);
}

class Translator {
 public:
  Translator(const TextIndex& index, bool with_collation_keys, Budget& budget)
      : index_(index), with_collation_keys_(with_collation_keys), budget_(budget) {}

  /// `base` is the path of the predicate's root in a document, such as an array's elements inside `$elemMatch`.
  Filter translate(const Condition& condition, const FieldSet& fields, const TextPath& base) {
    budget_.spend(1 + fields[condition.field].depth / 16);
    if (condition.op == Operator::text) return translate_text(condition);
    if (!condition.combines()) return translate_test(condition, path_of(condition.field, fields, base));
    if (condition.op == Operator::none_of || condition.children.empty()) return std::nullopt;
    std::vector<Filter> filters;
    filters.reserve(condition.children.size());
    for (const auto& child : condition.children) filters.push_back(translate(child, fields, base));
    return condition.op == Operator::all_of ? all_of(std::move(filters)) : any_of(std::move(filters));
  }

 private:
  Query translate_text(const Condition& text) {
    auto words = words_query(text, index_, budget_);
    if (!text.negated) return words;
    return {BooleanQuery{.must = {Query{search::MatchAll{}, 0}}, .must_not = {std::move(words)}}};
  }

  Filter translate_test(const Condition& test, const TextPath& path) {
    if (!index_.has_keys(path) || (test.op == Operator::exists && test.argument.is_false())) return std::nullopt;
    if (auto filter = test.negated ? std::nullopt : translate_elements(test, path)) return filter;
    if (const auto allowed = allowed_values(test, test.field, budget_)) return with_keys(path, *allowed);
    return counted({search::ExistsQuery{path.key_field()}, 0});
  }

  /// Translates a test that constrains an array's elements or length. Nothing for any other test.
  Filter translate_elements(const Condition& test, const TextPath& path) {
    switch (test.op) {
      case Operator::size:
        if (!index_.has_sizes(path)) return std::nullopt;
        return counted({search::TermQuery{path.size_field(), std::to_string(*test.argument.as_integer())}, 0});
      case Operator::elem_match:
      case Operator::all_match:
        return translate(test.inner->root, test.inner->fields, path.element());
      case Operator::in: {
        const auto listed = listed_values(test, kMaxListTerms, budget_);
        return any_of({with_keys(path, listed), with_keys(path.element(), listed)});
      }
      case Operator::all: {
        if (test.values.size() == 1 && test.values.front().is_array()) return std::nullopt;
        std::vector<Filter> each;
        for (const auto& run : listed_values(test, kMaxListTerms, budget_))
          each.push_back(with_keys(path.element(), {run}));
        return all_of(std::move(each));
      }
      default:
        return std::nullopt;
    }
  }

  Filter with_keys(const TextPath& path, const ValueRanges& ranges) {
    if (!index_.has_keys(path)) return std::nullopt;
    if (!with_collation_keys_) return counted({search::ExistsQuery{path.key_field()}, 0});
    if (ranges.size() > kMaxListTerms) return counted(key_query(path, {ranges.front().begin, ranges.back().end}));
    std::vector<Filter> filters;
    for (const auto& range : ranges) filters.push_back(counted(key_query(path, range)));
    return any_of(std::move(filters));
  }

  Filter counted(Query leaf) { return ++terms_ > kMaxFilterTerms ? Filter() : std::move(leaf); }

  const TextIndex& index_;
  const bool with_collation_keys_;
  Budget& budget_;
  std::size_t terms_ = 0;
};

Filter filter_of(const Selector& selector, const TextIndex& index, bool with_collation_keys, Budget& budget) {
  const auto& [fields, root] = selector.predicate();
  if (matches_nothing(root)) return Query{BooleanQuery{}};
  Translator translator(index, with_collation_keys, budget);
  std::vector<Filter> on_words;
  std::vector<Filter> on_keys;
  for (const auto* conjunct : conjuncts_of(root)) {
    (conjunct->op == Operator::text ? on_words : on_keys).push_back(translator.translate(*conjunct, fields, {}));
  }
  on_words.push_back(any_of({all_of(std::move(on_keys)), Query{search::ExistsQuery{std::string(kOverflowField)}, 0}}));
  return all_of(std::move(on_words));
}

void add_compared_types(const Condition& condition, FieldId field, std::set<JsonType>& types) {
  for (const auto& child : condition.children) add_compared_types(child, field, types);
  if (condition.combines() || condition.field != field) return;
  if (condition.op == Operator::regex || condition.op == Operator::begins_with) types.insert(JsonType::string);
  if (condition.op <= Operator::gte && (condition.argument.is_string() || condition.argument.is_number())) {
    types.insert(condition.argument.type());
  }
}

JsonType sort_type(const TextSortField& field, const Predicate& predicate) {
  if (field.type) return *field.type;
  std::set<JsonType> types;
  if (const auto id = predicate.fields.find(field.path)) add_compared_types(predicate.root, *id, types);
  if (types.size() == 1) return *types.begin();
  const auto name = excerpt(field_name(field.path));
  throw Error::invalid("text_sort_error",
                       "Unspecified or ambiguous sort type. Sort by " + name + ":number or " + name + ":string.");
}

}  // namespace

std::string_view text_mismatch(const FindRequest& request, const TextIndex& index, bool named, Budget& budget) {
  const auto& root = request.selector.predicate().root;
  if (root.combines() && root.children.empty()) return "empty_selector";
  const auto& sort = request.sort.names;
  const auto is_sortable = [&](const std::string& name) { return index.sorts_by(TextSortField::parse(name).path); };
  if (!std::ranges::all_of(sort, is_sortable)) return "sort_order_mismatch";
  const bool is_needed = named || !sort.empty() || request.selector.has_text();
  return is_needed || filter_of(request.selector, index, true, budget) ? "" : "field_mismatch";
}

Query text_query(const Selector& selector, const TextIndex& index, bool with_collation_keys, Budget& budget) {
  return filter_of(selector, index, with_collation_keys, budget).value_or(Query{search::MatchAll{}, 0});
}

Query words_query(const Condition& text, const TextIndex& index, Budget& budget) {
  BooleanQuery any;
  for (auto& token : index.analyzers().of(kDefaultField).analyze(text.argument.as_text(), budget)) {
    any.should.push_back({search::TermQuery{std::string(kDefaultField), std::move(token.term)}});
  }
  return {std::move(any)};
}

Query id_query(std::string_view id) {
  return key_query(TextPath().child("_id"), ValueRange::only(JsonView(json_string(id)), true));
}

TextSortField TextSortField::parse(std::string_view name) {
  for (const auto& [suffix, type] :
       {std::pair<std::string_view, JsonType>{":string", JsonType::string}, {":number", JsonType::number}}) {
    if (name.ends_with(suffix)) return {parse_field_path(name.substr(0, name.size() - suffix.size())), type};
  }
  return {parse_field_path(name)};
}

search::SortOrder text_order(const FindRequest& request) {
  using By = search::SortField::By;
  search::SortOrder order;
  for (const auto& name : request.sort.names) {
    const bool descending = request.sort.directions[order.size()] == Direction::descending;
    const auto field = TextSortField::parse(name);
    if (is_id(field.path)) {
      order.push_back({By::id, {}, descending});
    } else {
      const auto type = sort_type(field, request.selector.predicate());
      order.push_back(
          {type == JsonType::string ? By::string : By::number, field_name(field.path), descending, !descending});
    }
  }
  if (order.empty() && request.selector.has_text()) order.push_back(search::SortField::relevance());
  return order;
}

}  // namespace sectional::mango
