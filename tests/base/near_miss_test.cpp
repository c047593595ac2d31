#include "base/near_miss.hpp"

#include <catch2/catch.hpp>

#include <array>

using namespace sectional;

namespace {

constexpr auto kKnown = std::to_array<std::string_view>(
    {"q", "rev", "revs", "limit", "selector", "partitioned", "include_docs", "all_or_nothing"});

}  // namespace

TEST_CASE("a misspelt name is matched with the name that was meant") {
  CHECK(near_miss("selecter", kKnown) == "selector");
  CHECK(near_miss("limti", kKnown) == "limit");
  CHECK(near_miss("partition", kKnown) == "partitioned");
  CHECK(near_miss("all_or_nothng", kKnown) == "all_or_nothing");
  CHECK(near_miss("includeDocs", kKnown) == "include_docs");
  CHECK(near_miss("Q", kKnown) == "q");
}

TEST_CASE("known names, and names of a client's own, are no near misses") {
  for (const auto* name : {"rev", "revs", "w", "", "_nonce", "batch_size", "select"}) {
    CHECK_FALSE(near_miss(name, kKnown));
  }
}
