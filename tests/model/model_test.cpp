#include <catch2/catch.hpp>
#include <unicode/coll.h>

#include <algorithm>
#include <random>
#include <set>

#include "base/error.hpp"
#include "base/json/json_parse.hpp"
#include "base/json/json_writer.hpp"
#include "model/collation.hpp"
#include "model/revision_tree.hpp"
#include "net/multipart.hpp"

namespace sectional {
namespace {

int sign(int number) {
  return static_cast<int>(number > 0) - static_cast<int>(number < 0);
}

std::string random_text(std::mt19937& random) {
  static const std::vector<std::string> kPieces{"a", "A", "b",  "z", "é",  "e\u0301", "E",  "ß",  "ss", " ",   "_",
                                                "-", "1", "10", "~", "日", "本",      "😀", "\"", "\n", {'\0'}};
  std::string text;
  for (auto left = random() % 5; left > 0; --left) text += kPieces[random() % kPieces.size()];
  return text;
}

std::string random_json(std::mt19937& random, int depth = 2) {
  static const std::vector<std::string> kScalars{"null", "false", "true",  "0",      "-0",   "1",
                                                 "1.0",  "-2.5",  "1e300", "-1e300", "1e-9", "9007199254740993"};
  const auto kind = random() % (depth > 0 ? 4 : 2);
  if (kind == 0) return kScalars[random() % kScalars.size()];
  if (kind == 1) return json_string(random_text(random));
  std::string items;
  for (auto left = random() % 3; left > 0; --left) {
    items += (kind == 3 ? json_string(random_text(random)) + ":" : "") + random_json(random, depth - 1);
    if (left > 1) items += ',';
  }
  return kind == 2 ? "[" + items + "]" : "{" + items + "}";
}

/// Each revision with its parent and, for a leaf, whether it is deleted.
std::set<std::string> describe(const RevisionTree& tree) {
  std::set<std::string> lines;
  for (const auto& node : tree.nodes()) {
    const auto parent = node.parent == RevisionTree::kNoParent ? "" : tree.nodes()[node.parent].revision.text();
    lines.insert(node.revision.text() + "<" + parent + (!node.leaf ? "" : node.deleted ? " deleted" : " live"));
  }
  return lines;
}

TEST_CASE("the keys of strings sort as ICU compares the strings") {
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<icu::Collator> icu(icu::Collator::createInstance(icu::Locale::getRoot(), status));
  std::mt19937 random(1);
  for (int round = 0; round < 20000; ++round) {
    const auto a = random_text(random);
    const auto b = random_text(random);
    const int expected = icu->compare(icu::UnicodeString::fromUTF8(a), icu::UnicodeString::fromUTF8(b), status);
    const auto key_a = collation_key(JsonView(json_string(a)));
    INFO(a << " against " << b);
    REQUIRE(sign(key_a.compare(collation_key(JsonView(json_string(b))))) == expected);
  }
}

TEST_CASE("the keys of any two values sort as the values collate, and neither is a prefix of the other") {
  std::mt19937 random(2);
  for (int round = 0; round < 20000; ++round) {
    const auto a = random_json(random);
    const auto b = random_json(random);
    const auto key_a = collation_key(JsonView(a));
    const auto key_b = collation_key(JsonView(b));
    INFO(a << " against " << b);
    REQUIRE(sign(key_a.compare(key_b)) == sign(collate(JsonView(a), JsonView(b))));
    REQUIRE(key_a.starts_with(key_b) == (key_a == key_b));
  }
}

TEST_CASE("keys follow CouchDB's order of types, and keep long integers apart") {
  const JsonView ordered(R"([null,false,true,-1,1,9007199254740992,9007199254740993,"a","A","aa","b",[],["a"],)"
                         R"(["a",1],["b"],{},{"a":1},{"a":2},{"b":1}])");
  std::string previous;
  for (const auto value : ordered.elements()) {
    INFO(value.text());
    REQUIRE(previous < collation_key(value));
    previous = collation_key(value);
  }
}

TEST_CASE("revision paths give one tree and one winner in any order") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    std::vector<RevisionPath> paths;
    std::set<Revision> leaves;
    for (int made = 0; made < 25; ++made) {
      auto path = paths.empty() || random() % 8 == 0 ? RevisionPath{} : paths[random() % paths.size()];
      if (!path.empty()) leaves.erase(path.newest());
      ++path.generation;
      path.hashes.insert(path.hashes.begin(), std::to_string(random()));
      leaves.insert(path.newest());
      paths.push_back(path);
    }
    // Peers send histories cut short. With at least the parent, every link is still told once.
    for (auto& path : paths) path.hashes.resize(std::min<std::size_t>(path.hashes.size(), 2 + random() % 4));
    const auto is_deleted = [](const Revision& revision) { return revision.hash.back() < '4'; };
    const auto winner =
        *std::ranges::max_element(leaves, {}, [&](const Revision& leaf) { return std::pair(!is_deleted(leaf), leaf); });

    std::set<std::string> first;
    for (int order = 0; order < 6; ++order) {
      RevisionTree tree;
      for (const auto& path : paths) tree.merge(path, is_deleted(path.newest()), 0);
      if (order == 0) first = describe(tree);
      REQUIRE(describe(tree) == first);
      REQUIRE(tree.leaves().size() == leaves.size());
      REQUIRE(tree.winner().revision.text() == winner.text());
      REQUIRE_FALSE(tree.merge(paths.front(), false, 0).changed);
      std::ranges::shuffle(paths, random);
    }
  }
}

TEST_CASE("stemming and purging keep what the remaining leaves need") {
  RevisionTree tree;
  tree.merge({5, {"e", "d", "c", "b", "a"}}, false, 0);
  tree.merge({2, {"x", "a"}}, true, 0);
  tree.stem(2);
  REQUIRE(describe(tree) == std::set<std::string>{"1-a<", "2-x<1-a deleted", "4-d<", "5-e<4-d live"});
  tree.purge({Revision{5, "e"}});
  REQUIRE(describe(tree) == std::set<std::string>{"1-a<", "2-x<1-a deleted"});
}

TEST_CASE("parsed JSON keeps its order and spelling, and the last of a repeated name") {
  REQUIRE(parse_json("\xef\xbb\xbf { \"b\": 1.50, \"a\": {\"x\":1,\"x\":2}, \"\\u0061\": 123456789012345678901234 }",
                     8) == R"({"b":1.50,"\u0061":123456789012345678901234})");
  REQUIRE(parse_json("[[1]]", 2) == "[[1]]");
  for (const auto* bad : {"[[[1]]]", "", "{", "[1,]", "01", "\"\xff\"", "1 2", "[123456789012345678901234,]"}) {
    INFO(bad);
    REQUIRE_THROWS_AS(parse_json(bad, 2), Error);
  }
}

TEST_CASE("a multipart body gives the same parts however it is cut") {
  const std::string_view body = "junk\r\n--xy\r\nA: 1\r\n\r\none\r\n--x\r\n--xy\r\n\r\n\r\n--xy--";
  for (std::size_t size = 1; size <= body.size(); ++size) {
    using Event = MultipartParser::Event;
    MultipartParser parser("multipart/related; boundary=\"xy\"");
    std::string seen;
    std::size_t fed = 0;
    for (auto event = parser.next(); event != Event::done; event = parser.next()) {
      if (event == Event::needs_input) parser.feed(body.substr(std::exchange(fed, fed + size), size));
      if (event == Event::part_begins) seen.append("(").append(parser.header("a")).append(":");
      if (event == Event::data) seen += parser.data();
      if (event == Event::part_ends) seen += ')';
    }
    REQUIRE(seen == "(1:one\r\n--x)(:)");
  }
}

}  // namespace
}  // namespace sectional
