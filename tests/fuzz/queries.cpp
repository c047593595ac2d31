// The query languages, and their bookmarks.

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "query/mango/parse/find_request.hpp"
#include "query/search/bookmark.hpp"
#include "query/search/parse/query_parser.hpp"
#include "query/search/parse/term_pattern.hpp"
#include "tests/fuzz/target.hpp"

namespace sectional::fuzz {
namespace {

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
