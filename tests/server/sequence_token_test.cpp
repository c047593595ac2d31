#include "server/catalog/sequence_token.hpp"

#include <catch2/catch.hpp>

using namespace sectional;

namespace {

constexpr std::string_view kUuid = "0123456789abcdef0123456789abcdef";

}  // namespace

TEST_CASE("a token counts only as far as its history is the database's") {
  const auto form = GENERATE(TokenForm::plain, TokenForm::masked);
  const SequenceTokens abandoned(kUuid, {{11, RunId{1}}, {31, RunId{3}}});
  const SequenceTokens rolled_back(kUuid, {{11, RunId{1}}, {21, RunId{5}}});
  const auto seen = [&](Sequence sequence) { return rolled_back.parse(abandoned.token(sequence, form)); };
  CHECK(seen(7) == 7);
  CHECK(seen(20) == 20);
  CHECK(seen(25) == 20);
  CHECK(seen(35) == 0);
  CHECK(rolled_back.parse(rolled_back.token(25, form)) == 25);
  CHECK(SequenceTokens("f123456789abcdef0123456789abcdef").parse(abandoned.token(7, form)) == 0);
}
