#include <catch2/catch.hpp>

#include <bit>
#include <cmath>
#include <random>

#include "base/error.hpp"
#include "base/json/json_writer.hpp"
#include "query/search/index/field_index.hpp"
#include "query/search/index/rows.hpp"
#include "query/search/merged_search.hpp"
#include "query/search/parse/query_parser.hpp"
#include "tests/query/search/memory_shard.hpp"

namespace sectional::search {
namespace {

using Ids = std::vector<std::string>;

/// Indexes each string and number of a body under its member's name. `key` is not split into words.
class BodyIndex final : public FieldIndex {
 public:
  BodyIndex() : FieldIndex(false, JsonView(R"({"name":"perfield","fields":{"key":"keyword"}})"), "test", "") {}

 private:
  std::vector<std::vector<Field>> fields_of(std::span<const Document> documents,
                                            DocumentFailures& /*failures*/) const override {
    std::vector<std::vector<Field>> fields;
    for (const auto& document : documents) {
      fields.emplace_back();
      for (const auto& [name, value] : JsonView(document.body).members()) {
        fields.back().push_back({name.as_string(), value.as_double()});
        if (value.is_string()) fields.back().back().value = value.as_string();
      }
    }
    return fields;
  }
};

struct Corpus {
  explicit Corpus(std::size_t shard_count = 1) : shards(shard_count, MemoryShard{{}, index.reducer()}) {}

  void add(const std::string& id, const std::string& body) {
    auto& shard = shards[std::hash<std::string>{}(id) % shards.size()];
    const auto rows = index.rows_of(std::vector{Document{.id = id, .body = body}});
    for (const auto& row : rows[0]) shard.rows[row.key] = row.value;
  }

  /// Documents with a few of 40 words, and the numbers from 0 up.
  void fill(int count) {
    std::mt19937 random(1);
    for (int n = 0; n < count; ++n) {
      std::string text = "every";
      for (auto words = random() % 6; words > 0; --words) text += " w" + std::to_string(random() % 40);
      add(std::to_string(random()),
          R"({"text":")" + text + R"(","key":"k)" + std::to_string(n) + R"(","n":)" + std::to_string(n) + "}");
    }
  }

  Query parse(std::string_view text) { return parse_query(text, "text", index.analyzers(), budget); }

  SearchResult search(SearchRequest request) {
    std::vector<SearchPart> opened;
    opened.reserve(shards.size());
    for (auto& shard : shards) opened.push_back({shard.open(budget)});
    return Searcher(merge_searches(std::move(opened), false, budget)).search(std::move(request));
  }

  Ids find(Query query) {
    Ids ids;
    for (const auto& hit : search({std::move(query), {}, 1000}).hits) ids.push_back(hit.id);
    return ids;
  }

  std::uint64_t rows_read_by(std::string_view query) {
    shards[0].rows_read = 0;
    find(parse(query));
    return shards[0].rows_read;
  }

  BodyIndex index;
  std::vector<MemoryShard> shards;
  Budget budget = Budget::unlimited();
};

TEST_CASE("encoded numbers sort as the numbers do, and read back") {
  std::mt19937_64 random(1);
  std::vector<double> numbers = {0, 1, -1, 256, 5e-324, -5e-324, HUGE_VAL, -HUGE_VAL};
  while (numbers.size() < 2000) {
    const auto number = std::bit_cast<double>(random() << (random() % 60));
    if (!std::isnan(number)) numbers.push_back(number);
  }
  std::ranges::sort(numbers, {}, encode_number);
  CHECK(std::ranges::is_sorted(numbers));
  CHECK(std::ranges::all_of(numbers, [](double number) { return decode_number(encode_number(number)) == number; }));
  CHECK(encode_number(-0.0) == encode_number(0));
}

TEST_CASE("a term scores by BM25") {
  Corpus corpus;
  corpus.add("short", R"({"text":"fox"})");
  corpus.add("twice", R"({"text":"fox hen fox hen hen"})");
  corpus.add("other", R"({"text":"dog hen cat"})");
  corpus.add("number", R"({"text":7})");
  const auto hits = corpus.search({corpus.parse("fox")}).hits;
  REQUIRE(hits.size() == 2);
  // 2 of 3 documents have the term, and the average length is 3.
  CHECK(std::get<double>(hits[0].order[0]) == Approx(std::log(1.6) * 2.2 / 1.6));
  CHECK(std::get<double>(hits[1].order[0]) == Approx(std::log(1.6) * 4.4 / 3.8));
  CHECK(hits[0].id == "short");
}

TEST_CASE("hits and scores don't depend on the shard count") {
  Corpus one(1);
  Corpus many(7);
  one.fill(300);
  many.fill(300);
  for (const auto* query : {"w1 w2^3 \"every w3\"~2", "+every w7~1 -w8", "w1* AND n:[20 TO 250] w5"}) {
    const auto expected = one.search({one.parse(query)});
    const auto actual = many.search({many.parse(query)});
    REQUIRE(expected.hits.size() == 25);
    CHECK(actual.total == expected.total);
    CHECK(std::ranges::equal(actual.hits, expected.hits, {}, &Hit::position, &Hit::position));
  }
}

TEST_CASE("an expansion that outgrows its memory finds the same hits") {
  Corpus corpus;
  corpus.fill(400);
  const auto* query = GENERATE("w*", "w12~1", "n:[7 TO 390]", "every AND n:{50 TO *]", "key:[k1 TO k3] -w2* w11~2");
  const std::size_t bytes = GENERATE(0, 300, 5000);
  const auto shard = corpus.shards[0].open(corpus.budget);
  const HitRequest all{{SortField::relevance()}, "", 1000};
  const auto expected = shard->find_hits({corpus.parse(query)}, all).lists[0].positions;
  REQUIRE(expected.size() > 50);
  CHECK(shard->find_hits({corpus.parse(query), {}, bytes}, all).lists[0].positions == expected);
}

TEST_CASE("a selective query reads few rows of a large index") {
  Corpus corpus;
  corpus.fill(5000);
  CHECK(corpus.rows_read_by("key:k77") == 1);
  CHECK(corpus.rows_read_by("every AND key:k77") < 30);
  CHECK(corpus.rows_read_by("n:[0 TO Infinity] AND key:k77") < 30);
  CHECK(corpus.rows_read_by("every AND n:[70 TO 72]") < 60);
  CHECK(corpus.rows_read_by("key:k123*") < 30);
  CHECK(corpus.rows_read_by("evxyz~1") < 100);
}

TEST_CASE("paging by relevance neither loses nor repeats a document while others are written") {
  Corpus corpus(3);
  corpus.fill(100);
  auto expected = corpus.find(corpus.parse("w1 w2 w3"));
  Ids seen;
  SearchRequest request{.query = corpus.parse("w1 w2 w3"), .limit = 3};
  for (auto page = corpus.search(request); !page.hits.empty(); page = corpus.search(request)) {
    for (const auto& hit : page.hits) seen.push_back(hit.id);
    request.bookmark = page.bookmark();
    for (int i = 0; i < 20; ++i) corpus.add("new" + std::to_string(seen.size() * 20 + i), R"({"text":"unrelated"})");
  }
  std::ranges::sort(seen);
  REQUIRE(expected.size() > 9);
  CHECK(seen == expected);
}

TEST_CASE("a bookmark is refused when damaged or used with another search") {
  Corpus corpus;
  corpus.fill(50);
  const auto bookmark = corpus.search({corpus.parse("every")}).bookmark();
  const auto resume = [&](const char* query, SortField order, const std::string& text) {
    return corpus.search({corpus.parse(query), {std::move(order)}, 100, text}).hits.size();
  };
  CHECK(resume("every", SortField::relevance(), bookmark) == 25);
  CHECK_THROWS_AS(resume("w1", SortField::relevance(), bookmark), Error);
  CHECK_THROWS_AS(resume("every", SortField::parse("<score>"), bookmark), Error);
  for (std::size_t length = 1; length < bookmark.size(); ++length) {
    CHECK_THROWS_AS(resume("every", SortField::relevance(), bookmark.substr(0, length)), Error);
  }
}

TEST_CASE("terms and names may be empty, very long, or hold zero bytes") {
  Corpus corpus;
  const std::string stem(3000, 'x');
  const std::string zero("a\0b", 3);
  corpus.add("empty", R"({"key":""})");
  corpus.add("long1", R"({"key":")" + stem + R"(1"})");
  corpus.add("long2", R"({"key":")" + stem + R"(2"})");
  corpus.add("plain", R"({"key":"a","key.part":1})");
  corpus.add("zero", R"({"key":)" + json_string(zero) + "}");
  CHECK(corpus.find({TermQuery{"key", ""}}) == Ids{"empty"});
  CHECK(corpus.find({TermQuery{"key", stem + "2"}}) == Ids{"long2"});
  CHECK(corpus.find({WildcardQuery{"key", stem.substr(0, 1000) + "*"}}) == Ids{"long1", "long2"});
  CHECK(corpus.find({TermRangeQuery{"key", stem, stem + "3", false, false}}) == Ids{"long1", "long2"});
  CHECK(corpus.find({TermQuery{"key", "a"}}) == Ids{"plain"});
  CHECK(corpus.find({WildcardQuery{"key", "*?b"}}) == Ids{"zero"});
  CHECK(corpus.find({TermRangeQuery{"key", "a", "b", false}}) == Ids{"zero"});
  CHECK(corpus.find({ExistsQuery{"key.part"}}) == Ids{"plain"});
  CHECK(corpus.find({ExistsQuery{"ke"}}).empty());
}

TEST_CASE("a document whose rows would dwarf it is left out") {
  std::string text;
  for (int word = 0; word < 20'000; ++word) text += " w" + std::to_string(word);
  const std::vector<Field> fields{{"text", text}};
  CHECK(document_rows("short", fields, Analyzers())->size() == 20'002);
  CHECK_FALSE(document_rows(std::string(7000, 'i'), fields, Analyzers()).has_value());
}

TEST_CASE("a search stops when its budget is spent") {
  Corpus corpus;
  corpus.fill(2000);
  const auto query = corpus.parse(GENERATE("every", "w*", "\"every w1\""));
  corpus.budget = Budget::brief(Deadline::max());
  CHECK_THROWS_AS(corpus.search({{BooleanQuery{{}, {query, query, query, query}}}}), WouldBlock);
  corpus.budget = Budget::until(Clock::now());
  CHECK_THROWS_WITH(corpus.search({query}), Error::timeout().reason());
}

}  // namespace
}  // namespace sectional::search
