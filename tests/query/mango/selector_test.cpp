#include "query/mango/selector/selector.hpp"

#include <catch2/catch.hpp>

#include <algorithm>

#include "base/error.hpp"
#include "base/json/json_writer.hpp"
#include "query/index/view_row.hpp"
#include "query/mango/index/json_index.hpp"
#include "query/mango/selector/value_ranges.hpp"

namespace sectional::mango {
namespace {

bool matches(std::string_view selector, std::string_view document) {
  auto budget = Budget::unlimited();
  return Selector::parse(JsonView(selector)).matches(JsonView(document), budget);
}

template <class Work>
std::string error_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.name();
  }
  return "no error";
}

struct Example {
  std::string_view selector;
  std::string_view match;
  std::string_view miss;
};

TEST_CASE("each selector tells a match from a near miss") {
  const std::vector<Example> examples{
      {R"({"a":1})", R"({"a":1.0})", R"({"a":[1]})"},
      {R"({"a":{"b":1}})", R"({"a":{"c":0,"b":1}})", R"({"a.b":1})"},
      {R"({"a\\.b":1})", R"({"a.b":1})", R"({"a":{"b":1}})"},
      {R"({"a.1":"y"})", R"({"a":["x","y"]})", R"({"a":["y"]})"},
      {R"({"a":{}})", R"({"a":{}})", R"({"a":{"b":1}})"},
      {R"({"a":{"$ne":1}})", R"({"a":null})", "{}"},
      {R"({"a":{"$gt":"a"}})", R"({"a":"B"})", R"({"a":9})"},
      {R"({"_id":{"$gt":"a"}})", R"({"_id":"b"})", R"({"_id":"B"})"},
      {R"({"_id":{"$gt":{}}})", R"({"_id":"a"})", "{}"},
      {R"({"a":{"$in":[3,"x"]}})", R"({"a":[1,3]})", R"({"a":[[3]]})"},
      {R"({"a":{"$nin":[3]}})", R"({"a":[]})", R"({"a":[1,3]})"},
      {R"({"a":{"$all":[1,2,1]}})", R"({"a":[2,0,1]})", R"({"a":[1,1]})"},
      {R"({"a.b":{"$exists":false}})", R"({"a":{}})", R"({"a":1})"},
      {R"({"a":{"$type":"null"}})", R"({"a":null})", "{}"},
      {R"({"a":{"$size":1}})", R"({"a":[[1,2]]})", R"({"a":{"b":1}})"},
      {R"({"a":{"$mod":[-1,0]}})", R"({"a":-9223372036854775808})", R"({"a":1.5})"},
      {R"({"a":{"$regex":"(?i)^x\\d$"}})", R"({"a":"X1"})", R"({"a":["x1"]})"},
      {R"({"a":{"$regex":"(*UTF)^.$"}})", R"({"a":"\u00e9"})", R"({"a":"ee"})"},
      {R"({"a":{"$beginsWith":"ab"}})", R"({"a":"\u0061bc"})", R"({"a":"Abc"})"},
      {R"({"a":{"$elemMatch":{"x":1,"y":2}}})", R"({"a":[0,{"x":1,"y":2}]})", R"({"a":[{"x":1},{"y":2}]})"},
      {R"({"a":{"$elemMatch":{"$nor":[{"x":1}]}}})", R"({"a":[{"x":2}]})", R"({"a":[{"x":1}]})"},
      {R"({"a":{"$allMatch":{"$gt":0}}})", R"({"a":[1,2]})", R"({"a":[]})"},
      {R"({"a":{"$keyMapMatch":{"$eq":"k"}}})", R"({"a":{"j":0,"k":0}})", R"({"a":["k"]})"},
      {R"({"$not":{"a":1,"b":{"$size":0}}})", R"({"b":[0]})", R"({"a":1})"},
      {R"({"$nor":[{"a":{"$exists":true}},{"b":1}]})", R"({"b":2})", "{}"},
      {R"({"a":1,"$or":[]})", R"({"a":1})", R"({"a":2})"},
  };
  for (const auto& example : examples) {
    INFO(example.selector);
    CHECK(matches(example.selector, example.match));
    CHECK_FALSE(matches(example.selector, example.miss));
  }
}

TEST_CASE("a wide $or finds its branch without trying the others") {
  std::string branches;
  for (int n = 5000; n > 0; --n) branches += R"({"a":)" + std::to_string(n / 2) + R"(,"b":)" + std::to_string(n) + "},";
  const auto selector = Selector::parse(JsonView(R"({"$or":[)" + branches + R"({"c":true}]})"));
  const auto matches_briefly = [&](std::string_view document) {
    auto budget = Budget::brief(Deadline::max());
    return selector.matches(JsonView(document), budget);
  };
  CHECK(matches_briefly(R"({"a":7,"b":14})"));
  CHECK(matches_briefly(R"({"a":7.0,"b":15})"));
  CHECK(matches_briefly(R"({"c":true})"));
  CHECK_FALSE(matches_briefly(R"({"a":7,"b":16})"));
}

TEST_CASE("a malformed selector is refused with an error that names the fault") {
  const std::vector<std::pair<std::string_view, std::string_view>> faults{
      {"[]", "invalid_selector_json"},
      {R"({"$gt":1})", "invalid_selector"},
      {R"({"a":{"$foo":1}})", "invalid_operator"},
      {R"({"a":{"$mod":[0,1]}})", "bad_arg"},
      {R"({"a":{"$regex":"["}})", "bad_arg"},
      {R"({"a..b":1})", "invalid_field_name"},
      {R"({"$where":"1"})", "not_supported"},
      {R"({"$text":"word"})", "invalid_selector"},
  };
  for (const auto& fault : faults) {
    INFO(fault.first);
    CHECK(error_of([&] { Selector::parse(JsonView(fault.first)); }) == fault.second);
  }
}

TEST_CASE("a selector's normal form is its own normal form") {
  const auto normal = Selector::parse(JsonView(R"({"a":{"b\\.c":1},"$not":{"d":{"$lt":2,"$size":1}}})")).normalised();
  CHECK(normal == R"({"$and":[{"a.b\\.c":{"$eq":1}},{"$or":[{"d":{"$gte":2}},{"d":{"$not":{"$size":1}}}]}]})");
  CHECK(Selector::parse(JsonView(normal)).normalised() == normal);
}

TEST_CASE("a regular expression that backtracks leaves a network thread, and then gives up") {
  const auto selector = Selector::parse(JsonView(R"({"a":{"$regex":"^(a|a)+$"}})"));
  const auto document = R"({"a":")" + std::string(60, 'a') + R"(!"})";
  auto brief = Budget::brief(Deadline::max());
  CHECK_THROWS_AS(selector.matches(JsonView(document), brief), WouldBlock);
  auto patient = Budget::unlimited();
  CHECK(error_of([&] { selector.matches(JsonView(document), patient); }) == "regex_too_complex");
}

TEST_CASE("a regular expression's literal prefix leaves out what may not appear") {
  CHECK(Regex("^abc").literal_prefix() == "abc");
  CHECK(Regex("^abc.*z").literal_prefix() == "abc");
  CHECK(Regex("^abc?").literal_prefix() == "ab");
  CHECK(Regex("^abc(?#comment)*").literal_prefix() == "ab");
  CHECK(Regex("^abc|d").literal_prefix().empty());
  CHECK(Regex("abc").literal_prefix().empty());
}

TEST_CASE("the range of $beginsWith holds every continuation, whatever it does to the collation") {
  // Contractions, reordered Thai vowels, combining marks, ignorable characters and the highest code points.
  const std::vector<std::string> pieces{"a",      "Z",      "l",          "\u00b7", "\u0438", "\u0306",
                                        "\u0323", "\u0e40", "\u0e01",     "\u4e2d", "\u1100", "\u1161",
                                        "\uffff", "\ufffe", "\U0010ffff", " ",      "7",      {'\0'}};
  auto budget = Budget::unlimited();
  std::vector<std::string> outside;
  for (const std::string field : {"a", "_id"}) {
    for (std::size_t pair = 0; pair < pieces.size() * pieces.size(); ++pair) {
      const auto prefix = pieces[pair / pieces.size()] + pieces[pair % pieces.size()];
      const auto selector =
          Selector::parse(JsonView("{\"" + field + R"(":{"$beginsWith":)" + json_string(prefix) + "}}"));
      const auto& test = selector.predicate().root;
      const auto range = allowed_values(test, test.field, budget)->front();
      for (const auto& piece : pieces) {
        std::string key;
        put_value_key(key, JsonView(json_string(prefix + piece + "x")), test.by_bytes);
        const bool has_id = !test.by_bytes || range.ids().contains(prefix + piece + "x");
        if (key < range.begin || key >= range.end || !has_id) outside.push_back(json_string(prefix + piece));
      }
    }
  }
  CAPTURE(outside);
  CHECK(outside.empty());
}

TEST_CASE("a JSON index has a row for each document that has its columns and passes its filter") {
  const auto index = parse_json_index(
      JsonView(R"({"map":{"fields":{"a.b":"asc","_id":"asc"},"partial_filter_selector":{"on":true}}})"), false);
  const std::vector<Document> documents{{.id = "kept", .body = R"({"on":true,"a":{"b":[1.50]}})"},
                                        {.id = "filtered", .body = R"({"on":false,"a":{"b":1}})"},
                                        {.id = "lacking", .body = R"({"on":true,"a":{}})"}};
  const auto rows = index->rows_of(documents);
  REQUIRE(rows.size() == 3);
  REQUIRE(rows[0].size() == 1);
  CHECK(ViewRow::decode(rows[0][0].value).key.text() == R"([[1.50],"kept"])");
  CHECK(rows[1].empty());
  CHECK(rows[2].empty());
  CHECK(error_of([] { parse_json_index(JsonView(R"({"map":"function(){}"})"), false); }) == "invalid_design_doc");
}

}  // namespace
}  // namespace sectional::mango
