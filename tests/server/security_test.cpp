#include "server/rights/security.hpp"

#include <catch2/catch.hpp>

namespace sectional {
namespace {

TEST_CASE("a stored security object with a slip is not public, and neither is its correction") {
  const std::string misspelling =
      GENERATE(as<std::string>(), R"("member":{"names":["ann"]})", R"("members":{"name":["ann"]})",
               R"("members":{},"roles":["staff"])", R"("readers":{"users":["ann"]})");
  CAPTURE(misspelling);
  const auto json = R"({"admins":{"names":["ada"]},"note":1,)" + misspelling + "}";
  const Security stored{JsonView(json)};
  const auto corrected_json = stored.corrected_json();
  const Security corrected{JsonView(corrected_json)};
  CHECK(stored.misspelling());
  CHECK_FALSE(corrected.misspelling());
  CHECK(JsonView(corrected_json)["note"]);
  for (const auto* security : {&stored, &corrected}) {
    CHECK(security->rights_of({}).empty());
    CHECK(security->rights_of({"ann"}).empty());
    CHECK(security->rights_of({"ada"}).has(Rights::kAdmin));
  }
}

}  // namespace
}  // namespace sectional
