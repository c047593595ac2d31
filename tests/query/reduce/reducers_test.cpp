#include "query/reduce/reducers.hpp"

#include <catch2/catch.hpp>

#include <random>

#include "model/collation.hpp"
#include "query/index/view_row.hpp"
#include "tests/query/js/test_sandbox.hpp"

namespace sectional {
namespace {

using Catch::Contains;
using Catch::StartsWith;
using Values = std::vector<std::string>;

struct Reducing : TestSandbox {
  std::mt19937 random{1};
  Budget budget = Budget::unlimited();

  std::unique_ptr<const Reducer> reducer_of(const std::string& source) {
    return make_reducer({"owner", "db/view", source}, sandbox, settings);
  }

  /// Row `n` has the id `dN` and the key `n / repeats`.
  static std::vector<IndexRow> rows_of(const Values& values, std::size_t repeats = 1) {
    std::vector<IndexRow> rows;
    for (const auto& value : values) {
      const auto id = "d" + std::to_string(rows.size());
      const auto key = std::to_string(rows.size() / repeats);
      rows.push_back(ViewRow{id, JsonView(key), JsonView(value)}.encode(collation_key(JsonView(key))));
    }
    return rows;
  }

  /// Reduces the rows in chunks of `chunk`, and rereduces those by threes in random order.
  std::string in_chunks(const std::string& source, std::span<const IndexRow> rows, std::size_t chunk) {
    const auto reducer = reducer_of(source);
    Values partials;
    for (std::size_t at = 0; at < rows.size(); at += chunk) {
      partials.push_back(reducer->reduce(rows.subspan(at, std::min(chunk, rows.size() - at)), budget));
    }
    while (partials.size() > 1) {
      std::ranges::shuffle(partials, random);
      const auto rest = partials.size() - std::min<std::size_t>(3, partials.size());
      partials[rest] = reducer->rereduce(std::span(partials).subspan(rest), budget);
      partials.resize(rest + 1);
    }
    return reducer->finish(partials.front());
  }

  /// The result, which must not depend on the chunks.
  std::string of(const std::string& source, const Values& values, std::size_t repeats = 1) {
    const auto rows = rows_of(values, repeats);
    auto whole = in_chunks(source, rows, rows.size());
    for (const std::size_t part : {2, 50}) CHECK(in_chunks(source, rows, 1 + rows.size() / (part + 1)) == whole);
    return whole;
  }
};

TEST_CASE_METHOD(Reducing, "_count counts rows of any value") {
  CHECK(of("_count", Values(300, "null")) == "300");
}

TEST_CASE_METHOD(Reducing, "_sum adds numbers, arrays and objects") {
  CHECK(of("_sum", {"1", "-4", "2.5"}) == "-0.5");
  CHECK(of("_sum", {"1", "[1,2]", "[]", "[1,2,3]"}) == "[3,4,3]");
  CHECK(of("_sum", {R"({"c":{"d":[1]},"a":1})", "{}", R"({"b":2,"\u0061":1.5,"c":{"d":2}})"}) ==
        R"({"a":2.5,"b":2,"c":{"d":[3]}})");
}

TEST_CASE_METHOD(Reducing, "integers stay exact past 64 bits, and become doubles past 128") {
  CHECK(of("_sum", {"9007199254740992", "1", "100000000000000000000"}) == "100009007199254740993");
  CHECK(of("_sum", {"-9223372036854775808", "-1"}) == "-9223372036854775809");
  CHECK(of("_sum", {"-9223372036854775807", "-1"}) == "-9223372036854775808");
  CHECK_THAT(of("_stats", {"1700000000001", "1700000000003"}), Contains(R"("sumsqr":5780000000013600000000010})"));
  CHECK_THAT(of("_stats", {"100000000000000000000"}), Contains(R"("sumsqr":1e+40})"));
}

TEST_CASE_METHOD(Reducing, "_sum gives an error value for what it cannot add") {
  const auto error = StartsWith(R"({"error":"builtin_reduce_error")");
  CHECK_THAT(of("_sum", {"1", R"("a")", "2"}), error && Contains(R"("caused_by":"a"})"));
  CHECK_THAT(of("_sum", {R"({"a":null})"}), error && Contains(R"("caused_by":null})"));
  CHECK_THAT(of("_sum", {"[1,[2]]"}), error);
  for (const std::size_t chunk : {1, 2}) CHECK_THAT(in_chunks("_sum", rows_of({"1", "{}"}), chunk), error);
  CHECK(of("_sum", {'"' + std::string(100'000, 'x') + '"'}).size() < 1000);
}

TEST_CASE_METHOD(Reducing, "reduce_limit bounds a sum of objects") {
  Values values;
  for (int n = 0; n < 100; ++n) values.push_back("{\"" + std::to_string(n) + std::string(1000, 'x') + "\":1}");
  CHECK_THAT(of("_sum", values), Contains("reduce_limit"));
  settings.reduce_limit.assign("false");
  CHECK(JsonView(of("_sum", values)).size() == 100);
}

TEST_CASE_METHOD(Reducing, "_stats takes numbers, ready figures and arrays of both") {
  const std::string ready = R"({"count":2,"sum":3,"min":1,"max":2,"sumsqr":5,"other":"x"})";
  CHECK(of("_stats", {"-1", "-2.5"}) == R"({"sum":-3.5,"count":2,"min":-2.5,"max":-1,"sumsqr":7.25})");
  CHECK(of("_stats", {"[4,3]", "[" + ready + ",5]"}) ==
        R"([{"sum":7,"count":3,"min":1,"max":4,"sumsqr":21},{"sum":8,"count":2,"min":3,"max":5,"sumsqr":34}])");
}

TEST_CASE_METHOD(Reducing, "bad input to _stats fails the query and not the index") {
  const auto reducer = reducer_of("_stats");
  for (const Values& values : {Values{"1", "null"}, {"1", R"({"sum":3})"}, {"[1]", "[1,2]"}, {"[]", "1"}}) {
    const auto partial = reducer->reduce(rows_of(values), budget);
    CHECK_THAT(error_from([&] { reducer->finish(partial); }), StartsWith("invalid_value"));
    CHECK_THAT(error_from([&] { in_chunks("_stats", rows_of(values), 1); }), StartsWith("invalid_value"));
  }
}

TEST_CASE_METHOD(Reducing, "_approx_count_distinct is exact for few keys and close for many") {
  CHECK(of("_approx_count_distinct", Values(512, "null"), 2) == "256");
  for (const std::size_t keys : {257, 1000, 5000, 50'000}) {
    const auto estimate = std::stod(of("_approx_count_distinct", Values(2 * keys, "null"), 2));
    CHECK(estimate == Approx(keys).epsilon(0.06));
  }
}

TEST_CASE_METHOD(Reducing, "_first and _last go by key, and _top_N and _bottom_N by value") {
  const Values values{"3", "10", R"("a")", "null", R"("B")", "3", "2.5"};
  CHECK(of("_first", values) == "3");
  CHECK(of("_last", values, 7) == "2.5");
  CHECK(of("_top_3", values) == R"(["B","a",10])");
  CHECK(of("_bottom_4", values) == "[null,2.5,3,3]");
  CHECK(of("_top_100", {"1", "2"}) == "[2,1]");
}

TEST_CASE_METHOD(Reducing, "an unknown built-in is refused, and text after a known one is ignored") {
  for (const char* source :
       {"_", "_median", "_top_", "_top_0", "_top_101", "_bottom_-1", "_top_99999999999999999999"}) {
    CHECK_THAT(error_from([&] { reducer_of(source); }), StartsWith("invalid_design_doc"));
  }
  CHECK(of("_sum\n// of prices", {"1", "2"}) == "3");
}

TEST_CASE_METHOD(Reducing, "a script reduces and rereduces, off the network threads") {
  CHECK(in_chunks("(...all) => all", rows_of({"5", "[]"}), 2) == R"([[[0,"d0"],[1,"d1"]],[5,[]],false])");
  const std::string count = "(keys, values, again) => again ? sum(values) : keys.length";
  CHECK(of(count, Values(200, "7")) == "200");

  auto brief = Budget::brief(Deadline::max());
  CHECK_THROWS_AS(reducer_of(count)->reduce(rows_of({"1"}), brief), WouldBlock);
  CHECK_THROWS_AS(reducer_of(count)->rereduce(Values{"1"}, brief), WouldBlock);
}

TEST_CASE_METHOD(Reducing, "reduce_limit stops a script whose result does not shrink") {
  const std::string collect = "(keys, values) => values.flat()";
  const auto rows = rows_of(Values(200, '"' + std::string(50, 'x') + '"'));
  CHECK(JsonView(in_chunks(collect, std::span(rows).first(70), 10)).size() == 70);
  for (const std::size_t chunk : {10, 200}) CHECK(is_reduce_overflow(in_chunks(collect, rows, chunk)));

  const Values large{'"' + std::string(5000, 'x') + '"'};
  CHECK(reducer_of("(keys, values) => values[0]")->rereduce(large, budget) == large[0]);

  settings.reduce_limit.assign("false");
  CHECK(JsonView(in_chunks(collect, rows, 10)).size() == 200);
}

}  // namespace
}  // namespace sectional
