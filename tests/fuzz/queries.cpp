// The query languages, and their bookmarks.

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "query/aggregate/groups.hpp"
#include "query/mango/parse/find_request.hpp"
#include "query/search/bookmark.hpp"
#include "query/search/parse/query_parser.hpp"
#include "query/search/parse/term_pattern.hpp"
#include "query/update/operation.hpp"
#include "tests/fuzz/target.hpp"

namespace sectional::fuzz {
namespace {

/// The body of an `_aggregate`, and on the next line a document. Its groups must survive the way to another node.
void aggregations(std::string_view input) {
  auto budget = short_budget();
  const auto body = checked_json(take_line(input));
  if (!JsonView(body).is_object()) return;
  const auto request = aggregate::Request::parse(JsonView(body), {}, budget);
  const auto document = checked_json(input);
  const auto& fields = request.matches.projection->fields();
  std::vector<JsonView> values(fields.size());
  fields.resolve(mango::kRootField, JsonView(document), values);
  aggregate::Groups own(request, budget);
  aggregate::Groups merged(request, budget);
  own.add(values);
  for (const auto& [position, group] : own.all()) merged.merge(group.encode());
  require(own.all().size() == merged.all().size());
  for (const auto& [position, group] : own.all()) {
    const auto& copy = merged.all().at(position);
    for (std::size_t at = 0; at < group.tallies.size(); ++at)
      require(group.tallies[at]->finish() == copy.tallies[at]->finish());
  }
}

/// A search's regular expression, and on the next line a term.
void term_expressions(std::string_view input) {
  auto budget = short_budget();
  if (!is_utf8(input)) return;
  const auto pattern = search::pattern_of(search::RegexQuery{"", std::string(take_line(input))});
  const auto verdict = pattern->match(input, budget);
  require(verdict.score == 0 || input.starts_with(pattern->prefix()));
  require(verdict.dead_prefix == 0 || pattern->match(input.substr(0, verdict.dead_prefix), budget).score == 0);
}

/// The body of a `_find`, and on the next line a document.
void selectors(std::string_view input) {
  auto budget = short_budget();
  const auto body = checked_json(take_line(input));
  if (!JsonView(body).is_object()) return;
  const auto request = mango::FindRequest::parse(JsonView(body), {}, budget);
  const auto normalised = request.selector.normalised();
  require(is_utf8(normalised));
  const auto document = checked_json(input);
  if (request.selector.has_text() || !JsonView(document).is_object()) return;

  const bool matches = request.selector.matches(JsonView(document), budget);
  const auto selector = std::string(JsonView(body)["selector"].text());
  const auto opposite = mango::Selector::parse(JsonView(R"({"$not":)" + selector + "}"));
  // Both fail where a field is missing. An empty list of conditions holds whatever surrounds it.
  const bool is_vacuous = selector.find("[]") != std::string::npos || selector.find("{}") != std::string::npos;
  require(is_vacuous || !matches || !opposite.matches(JsonView(document), budget));

  if (!request.projection) return;
  std::vector<JsonView> values(request.projection->fields().size());
  request.projection->fields().resolve(mango::kRootField, JsonView(document), values);
  std::string projected;
  request.projection->write(projected, values);
  reread([&] { return checked_json(projected); });
}

/// Whatever a patch makes of a document is again a document, in the form in which documents are stored.
void apply_operation(const update::Operation& operation, std::string_view document, Budget& budget) {
  const auto body = DocumentInput::parse(JsonView(checked_json(document))).body;
  if (operation.condition) operation.condition->matches(JsonView(body), budget);
  if (!operation.change) return;
  for (const bool is_insert : {false, true}) {
    const auto changed = operation.change->apply(JsonView(body), is_insert, budget);
    require(reread([&] { return DocumentInput::parse(JsonView(checked_json(changed))).body; }) == changed);
  }
}

constexpr std::size_t kDefaultDepth = 256;

/// The body of a `PATCH`, and on the next line a document.
template <update::Patch::Format kFormat>
void patches(std::string_view input) {
  auto budget = short_budget();
  const auto body = checked_json(take_line(input));
  apply_operation(update::parse_patch_request(JsonView(body), kFormat, kDefaultDepth, budget).operation, input, budget);
}

/// The body of a `_transaction` or a `_bulk_update`, and on the next line a document.
void transactions(std::string_view input) {
  auto budget = short_budget();
  const auto body = checked_json(take_line(input));
  if (JsonView(body)["selector"])
    return apply_operation(update::parse_bulk_update(JsonView(body), kDefaultDepth, budget), input, budget);
  for (const auto& step : update::parse_transaction(JsonView(body), kDefaultDepth, budget))
    apply_operation(step.operation, input, budget);
}

void match_terms(const search::TermPattern& pattern, const std::vector<search::Token>& tokens, Budget& budget) {
  for (const auto& token : tokens) {
    if (!token.term.starts_with(pattern.prefix())) continue;
    const auto verdict = pattern.match(token.term, budget);
    require(verdict.score >= 0 && verdict.score <= 1 && verdict.dead_prefix <= token.term.size());
  }
}

/// An analyzer's description, a query and a text, a line each.
void search_queries(std::string_view input) {
  if (!is_utf8(input)) return;
  auto budget = short_budget();
  const auto description = checked_json(take_line(input));
  const search::Analyzers analyzers{JsonView(description)};
  const auto query = search::parse_query(take_line(input), "default", analyzers, budget);
  const auto tokens = analyzers.of("default").analyze(input, budget);
  for (const auto& token : tokens) require(token.begin <= token.end && token.end <= input.size());
  std::size_t leaves = 0;
  for_each_leaf(query, [&](const search::Query& leaf, std::optional<double> /*boost*/) {
    require(++leaves <= search::kMaxQueryTerms);
    if (const auto* wild = std::get_if<search::WildcardQuery>(&leaf.node))
      match_terms(*pattern_of(*wild), tokens, budget);
    if (const auto* fuzzy = std::get_if<search::FuzzyQuery>(&leaf.node))
      match_terms(*pattern_of(*fuzzy), tokens, budget);
  });
}

void search_options(std::string_view input) {
  if (input.starts_with('[') || input.starts_with('{')) {
    const auto range = search::parse_number_range(input);
    require(range.low == range.low && range.high == range.high);
    return;
  }
  const search::SortOrder order{search::SortField::parse(input)};
  std::string position;
  put_position(position, order, {"id", 1.5, {}});
  std::string_view rest = position;
  take_sort_key(rest, order.front());
  require(rest == "id");
}

/// A fuzzer would never find a valid checksum, so any input but a JSON string is given one.
void mango_bookmarks(std::string_view input) {
  const auto sealed = to_base64url(std::string(input) + md5({input}).substr(0, 4));
  const auto text = input.starts_with('"') ? checked_json(input) : json_string(sealed);
  const auto bookmark = mango::Bookmark::decode(JsonView(text));
  const auto again = reread([&] { return mango::Bookmark::decode(JsonView(json_string(bookmark.encode()))); });
  require(bookmark.scan < bookmark.indexes.size() && again.encode() == bookmark.encode());
}

/// The input is read as a bookmark, and as the position in one.
void search_bookmarks(std::string_view input) {
  const search::SortOrder order{search::SortField::relevance()};
  const search::Statistics terms{{{"a", "x"}}, {{"b", "y"}}};
  const search::Bookmark made{order, terms, std::string(input)};
  require(reread([&] { return search::Bookmark::decode(made.encode(), order, terms); }).position == input);
  const auto bookmark = search::Bookmark::decode(input, order, terms);
  require(bookmark.statistics.size() == terms.size());
}

}  // namespace

FuzzTargets query_targets() {
  const mango::Bookmark mango_bookmark{{IndexId{7}, IndexId{9}}, 1, "key"};
  const auto unsealed = from_base64(mango_bookmark.encode()).value();
  const search::Bookmark search_bookmark{{search::SortField::relevance()}, {{{"a", "x"}, 1, 2, 3}, {{"b", "y"}}}, "id"};
  return {
      {"aggregations",
       aggregations,
       {R"({"unwind":"i","group_by":["i.k",{"field":"t","bucket":"week"},{"field":"i.v","bucket":0.5}],"time_zone":"CET",)"
        R"("compute":{"n":{"$count":{}},"s":{"$sum":"i.v"},"a":{"$avg":"i.v"},"m":{"$max":"i"},"d":{"$countDistinct":"t"},)"
        R"("p":{"$percentile":{"field":"i.v","percent":95}}},"sort":[{"n":"desc"}],"limit":3})"
        "\n"
        R"({"t":"2026-03-02T10:00:00Z","i":[{"k":"a","v":1.5},{"k":"a","v":2},3]})"}},
      {"term-expressions", term_expressions, {"ab(c|d){1,3}[^x-z\\d]*~(e+)&@<01-20>\"q\"#?\nabcd07q"}},
      {"selectors",
       selectors,
       {R"({"selector":{"a.b":{"$gt":1,"$lte":5},"$or":[{"c":"x"},{"c":{"$in":[1,null]}}]},"fields":["a.b","d.0"]})"
        "\n"
        R"({"_id":"i","a":{"b":2},"c":"x","d":[1]})",
        R"({"selector":{"d":{"$elemMatch":{"$regex":"^a+$"},"$allMatch":{"$type":"string"},"$size":1,"$all":["a"]}}})"
        "\n"
        R"({"d":["a"]})",
        R"({"selector":{"$nor":[{"n":{"$mod":[2,1]}},{"$not":{"m":{"$keyMapMatch":{"$beginsWith":"k"}}}}],)"
        R"("$and":[{"e":{"$exists":false}},{"n":{"$nin":[3],"$ne":5}}]},"sort":[{"n":"desc"}],"limit":1,"skip":0,)"
        R"("use_index":["d","i"]})"
        "\n"
        R"({"n":4,"m":{"k":1}})"}},
      {"patches",
       patches<update::Patch::Format::operators>,
       {R"({"update":{"$set":{"a.b":1,"l.3":2},"$unset":{"u":1},"$inc":{"n":1.5},"$min":{"m":"a"},"$max":{"x":[1]},)"
        R"("$setOnInsert":{"i":{}}},"if":{"n":{"$gt":0}},"upsert":true})"
        "\n"
        R"({"a":{"c":1},"l":[1],"u":null,"n":1,"m":2,"x":{"y":true}})",
        R"({"update":{"$push":{"p":{"$each":[{"s":2}],"$position":-1,"$sort":{"s":-1},"$slice":2}},"$addToSet":{"t":1},)"
        R"("$pull":{"q":{"$gte":1,"$nin":[2],"$not":{"$regex":"a"}},"r":{"$or":[{"a.b":{"$exists":true,"$size":1}},)"
        R"({"c":{"$all":[1],"$elemMatch":{"$lt":2}}}]}}}})"
        "\n"
        R"({"p":[{"s":1}],"t":[1.0],"q":[1,2,"a"],"r":[{"a":[{"b":[1]}],"c":[1]}]})"}},
      {"merge-patches",
       patches<update::Patch::Format::merge>,
       {R"({"_id":"d","a":{"b":null,"c":{"d":null}},"e":[1]})"
        "\n"
        R"({"a":{"b":1},"f":2})"}},
      {"transactions",
       transactions,
       {R"({"operations":[{"op":"patch","id":"p:a","update":{"$inc":{"n":1}}},{"op":"get","id":"p:a"},)"
        R"({"op":"put","doc":{"_id":"p:b"},"overwrite":true},{"op":"delete","id":"p:c","rev":"1-a"},)"
        R"({"op":"check","id":"p:d","exists":true,"if":{"n":1}}]})"
        "\n"
        R"({"n":1})",
        R"({"selector":{"n":1},"delete":true,"dry_run":false})"
        "\n"
        R"({"n":1})"}},
      {"search",
       search_queries,
       {"\"standard\"\n+a:b -c:\"d e\"~2 AND (f?g* OR word~1^2) NOT n:[1 TO 5} t:{a TO *] *:*\nward fog, café",
        R"({"name":"perfield","default":"english","fields":{"k":"keyword","e":{"name":"email","stopwords":["a"]}}})"
        "\nk:a\\:b e:me@host.org n:-1.5e3 || !dogs && run*\nThe dog's running",
        "\"classic\"\nU.S.A. 東京都\nI.B.M. AT&T x-1 http://host.org/a"}},
      {"search-options",
       search_options,
       {"-name<string>", "n<number>", "<score>", "-<doc>", "<distance,lon,lat,1.5,-2,km>", "[0 TO Infinity}"}},
      {"mango-bookmarks",
       mango_bookmarks,
       {json_string(mango_bookmark.encode()), unsealed.substr(0, unsealed.size() - 4)}},
      {"search-bookmarks", search_bookmarks, {search_bookmark.encode()}},
  };
}

}  // namespace sectional::fuzz
