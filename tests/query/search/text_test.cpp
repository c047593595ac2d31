#include <catch2/catch.hpp>

#include <random>

#include "base/error.hpp"
#include "base/json/json_writer.hpp"
#include "query/search/highlighter.hpp"
#include "query/search/match/phrase.hpp"
#include "query/search/parse/query_parser.hpp"

namespace sectional::search {
namespace {

/// The terms, joined by `|`.
std::string terms(std::string_view analyzer, std::string_view text) {
  const auto description = analyzer.starts_with('{') ? std::string(analyzer) : json_string(analyzer);
  auto budget = Budget::unlimited();
  std::string joined;
  for (const auto& token : Analyzer(JsonView(description)).analyze(text, budget)) joined += token.term + '|';
  return joined.substr(0, joined.size() - 1);
}

Query parse(std::string_view text) {
  auto budget = Budget::unlimited();
  const Analyzers analyzers(JsonView(R"({"name":"perfield","fields":{"k":"keyword","e":"english"}})"));
  return parse_query(text, "d", analyzers, budget);
}

std::string spell(double number) {
  return Catch::Detail::stringify(number);
}

std::string spell(const Query& query);

struct Speller {
  std::string operator()(const MatchAll&) const { return "all"; }
  std::string operator()(const TermQuery& q) const { return q.field + ':' + q.term; }
  std::string operator()(const RegexQuery& query) const { return query.field + ":/" + query.pattern + '/'; }
  std::string operator()(const WildcardQuery& q) const { return q.field + " like " + q.pattern; }
  std::string operator()(const FuzzyQuery& q) const {
    return q.field + ':' + q.term + '~' + std::to_string(q.max_edits);
  }
  std::string operator()(const ExistsQuery& q) const { return "has " + q.field; }
  std::string operator()(const FacetQuery& q) const { return q.field + '=' + q.value; }
  std::string operator()(const NumberQuery& q) const {
    return q.field + (q.range.include_low ? "#[" : "#{") + spell(q.range.low) + ' ' + spell(q.range.high) +
           (q.range.include_high ? ']' : '}');
  }
  std::string operator()(const TermRangeQuery& q) const {
    return q.field + (q.include_low ? '[' : '{') + q.low.value_or("open") + ' ' + q.high.value_or("open") +
           (q.include_high ? ']' : '}');
  }
  std::string operator()(const PhraseQuery& q) const {
    auto text = q.field + ':';
    for (const auto& word : q.words) text += word.term + '@' + std::to_string(word.position) + ',';
    return text + '~' + std::to_string(q.slop);
  }
  std::string operator()(const BooleanQuery& q) const {
    std::string text;
    for (const auto& clause : q.must) text += " +" + spell(clause);
    for (const auto& clause : q.should) text += " " + spell(clause);
    for (const auto& clause : q.must_not) text += " -" + spell(clause);
    return '(' + text.erase(0, 1) + ')';
  }
};

std::string spell(const Query& query) {
  return std::visit(Speller{}, query.node) + (query.boost == 1 ? "" : '^' + spell(query.boost));
}

std::vector<std::string> highlight(std::string_view query, std::string_view text, const HighlightStyle& style = {}) {
  auto budget = Budget::unlimited();
  const auto parsed = parse(query);
  const Analyzer standard;
  return Highlighter(parsed, "d", standard, style).fragments(JsonView(json_string(text)), budget);
}

/// Tries every way to give each word a position of its own.
bool has_phrase(const std::string& text, const std::string& phrase, int slop, std::vector<int> chosen = {}) {
  if (chosen.size() == phrase.size()) {
    for (int word = 0; auto& position : chosen) position -= word++;
    return std::ranges::max(chosen) - std::ranges::min(chosen) <= slop;
  }
  for (int at = 0; at < std::ssize(text); ++at) {
    if (text[at] != phrase[chosen.size()] || std::ranges::count(chosen, at) > 0) continue;
    auto longer = chosen;
    longer.push_back(at);
    if (has_phrase(text, phrase, slop, longer)) return true;
  }
  return false;
}

TEST_CASE("each analyzer splits and reduces text in its own way") {
  const auto [analyzer, text, expected] = GENERATE(table<const char*, const char*, const char*>({
      {"standard", "The Quick-brown fox's 3.5 kg", "quick|brown|fox's|3.5|kg"},
      {"standard", "ablanks@renovations.com a:b", "ablanks|renovations.com|b"},
      {"standard", "ÉCOLE Ωμέγα", "école|ωμέγα"},
      {"standard", "東京の大学で勉強", "東京|の|大学|で|勉強"},
      {"japanese", "東京の大学でＡＢＣ ｶﾒﾗ", "東京|大学|abc|カメラ"},
      {"keyword", " The Whole Text ", " The Whole Text "},
      {"simple", "The R2D2's unit", "the|r|d|s|unit"},
      {"whitespace", " The  a-b,\tC ", "The|a-b,|C"},
      {"email", "Mail Jo.Ann+x@my-site.org, or see https://a.org/b?c=1.",
       "mail|jo.ann+x@my-site.org|see|https://a.org/b?c=1"},
      {"email", "well-known @handle", "well|known|handle"},
      {"classic", "AT&T's XL-500 in the U.S.A. is well-made", "at&t|xl-500|usa|well|made"},
      {"english", "The dog’s running ponies", "dog|run|poni"},
      {"french", "L'avion et les chevaux", "avion|cheval"},
      {"german", "Die Häuser und Katzen", "haus|katz"},
      {"russian", "Книги и столы", "книг|стол"},
      {"turkish", "IŞIK İZ", "ışık|iz"},
      {R"({"name":"standard","stopwords":["Fox"]})", "the fox ran", "the|ran"},
  }));
  CHECK(terms(analyzer, text) == expected);
}

TEST_CASE("every language of the API has an analyzer") {
  for (const auto* language :
       {"arabic",     "armenian",   "basque",  "bulgarian", "brazilian", "catalan", "cjk",       "chinese",  "czech",
        "danish",     "dutch",      "english", "finnish",   "french",    "german",  "greek",     "galician", "hindi",
        "hungarian",  "indonesian", "irish",   "italian",   "japanese",  "latvian", "norwegian", "persian",  "polish",
        "portuguese", "romanian",   "russian", "spanish",   "swedish",   "thai",    "turkish"}) {
    CHECK(terms(language, "Xyz, 42!") == "xyz|42");
  }
}

TEST_CASE("a bad analyzer description is refused") {
  const auto* description =
      GENERATE(R"("klingon")", "7", "null", "{}", R"({"name":"standard","stopwords":"a"})",
               R"({"name":"standard","stopwords":[1]})", R"({"name":"perfield","default":"perfield"})",
               R"({"name":"perfield","fields":[]})", R"({"name":"perfield","fields":{"a":"nope"}})");
  CHECK_THROWS_AS(Analyzers(JsonView(description)), Error);
}

TEST_CASE("queries parse as in Lucene's syntax") {
  const auto [text, expected] = GENERATE(table<const char*, const char*>({
      {"Fox", "d:fox"},
      {"*:*", "all"},
      {"x y", "(d:x d:y)"},
      {"x AND y OR z", "(+d:x +d:y d:z)"},
      {"x && !y || z", "(+d:x d:z -d:y)"},
      {"+x -y NOT z", "(+d:x -d:y -d:z)"},
      {"NOT x", "(-d:x)"},
      {"ANDROID ORe NOTE", "(d:android d:ore d:note)"},
      {"f:(x OR g:y)^2 z^0.5", "((f:x g:y)^2.0 d:z^0.5)"},
      {"the AND fox", "d:fox"},
      {"the", "()"},
      {"wi-fi", "(d:wi d:fi)"},
      {R"(k:Wi-Fi\ \(a\:b\)/c)", "k:Wi-Fi (a:b)/c"},
      {R"(k:\u00e9\ud83d\ude00)", "k:é😀"},
      {R"(k:"")", "k:"},
      {R"(k:"say \"hi\"")", R"(k:say "hi")"},
      {R"("king of Spain"~3)", "d:king@0,spain@2,~3"},
      {"Da?a* k:A\\**", "(d like da?a* k like A\\**)"},
      {"k:a\\*", "k:a*"},
      {"f:* g:[* TO *]", "(has f has g)"},
      {"Look~ look~1 look~9 abcde~0.8", "(d:look~2 d:look~1 d:look~2 d:abcde~1)"},
      {"n:[1 TO 2.5}", "n#[1.0 2.5}"},
      {R"(n:{"-3" TO Infinity])", "n#{-3.0 inf]"},
      {"n:[* TO 1e2]", "n#[-inf 100.0]"},
      {"s:[Ant TO *} k:{Ant TO \"B c\"]", "(s[ant open} k{Ant B c])"},
      {"k:-5", "(k#[-5.0 -5.0] k:-5)"},
      {R"(k:"5")", "k:5"},
      {"e:false", "(e:fals e:false)"},
      {"東京\u3000AND\u3000大学", "(+d:東京 +d:大学)"},
  }));
  CHECK(spell(parse(text)) == expected);
}

TEST_CASE("a malformed query is refused with its cause") {
  const auto [text, cause] = GENERATE(table<std::string, const char*>({
      {"", "found the end"},
      {"x AND", "found the end"},
      {"AND x", "at character 1: expected a term"},
      {"x OR OR y", "at character 6"},
      {"é:", "at character 3"},
      {"a:b:c", "found ':c'"},
      {"--x", "expected a term"},
      {"()", "expected a term"},
      {"(x", "expected )"},
      {"x)", "never opened"},
      {"\"x", "never closed"},
      {"x\\", "backslash"},
      {"\\u12", "four hexadecimal"},
      {"\\ud83d", "surrogate"},
      {"n:[1 2]", "expected TO"},
      {"n:[1 TO", "expected a bound"},
      {"n:[1 TO 2", "expected ] or }"},
      {"x^", "after ^"},
      {"x^-1", "after ^"},
      {"x~1.5", "whole"},
      {"*x", "must not start"},
      {"/x.*", "never closed"},
      {std::string(50'000, '('), "nest more than 64"},
      {std::string(100'001, 'x'), "at most 100000 bytes"},
      {std::string(5000, 'f') + ":x", "too long"},
  }));
  CHECK_THROWS_WITH(parse(text), Catch::Contains(cause));
}

TEST_CASE("a phrase is found exactly when some placement of its words is within the slop") {
  std::mt19937 random(1);
  const auto letters = [&](std::size_t count) {
    std::string text;
    while (text.size() < count) text += static_cast<char>('a' + random() % 3);
    return text;
  };
  auto budget = Budget::unlimited();
  for (int round = 0; round < 3000; ++round) {
    const auto text = letters(random() % 9);
    const auto words = letters(2 + random() % 3);
    PhraseQuery phrase{"d", {}, static_cast<std::uint32_t>(random() % 5)};
    for (std::uint32_t word = 0; word < words.size(); ++word) phrase.words.push_back({words.substr(word, 1), word});
    PhraseFinder finder(phrase);
    for (std::size_t word = 0; word < words.size(); ++word) {
      for (std::uint32_t at = 0; at < text.size(); ++at) {
        if (text[at] == words[word]) finder.positions(word).push_back(at);
      }
    }
    bool found = false;
    finder.find(budget, [&](auto /*positions*/, auto /*spread*/) { found = true; });
    CAPTURE(text, words, phrase.slop);
    REQUIRE(found == has_phrase(text, words, static_cast<int>(phrase.slop)));
  }
}

TEST_CASE("highlights mark what the query looks for, and nothing else") {
  using Texts = std::vector<std::string>;
  CHECK(highlight("fox -dog other:red", "A red Fox, a dog.") == Texts{"A red <em>Fox</em>, a dog."});
  CHECK(highlight("\"red fox\"", "red hen, red fox") == Texts{"red hen, <em>red</em> <em>fox</em>"});
  CHECK(highlight("f?x hem~1 [y TO z]", "fox hen yak") == Texts{"<em>fox</em> <em>hen</em> <em>yak</em>"});
  CHECK(highlight("cat", "A red fox").empty());

  SECTION("text is escaped between HTML tags only") {
    CHECK(highlight("fox", "<b>fox</b> & \"co\"") == Texts{"&lt;b&gt;<em>fox</em>&lt;/b&gt; &amp; &quot;co&quot;"});
    CHECK(highlight("fox", "<b>fox</b>", {"**", "**"}) == Texts{"<b>**fox**</b>"});
  }
  SECTION("fragments are cut between words, by characters, best first") {
    const auto* text = "één fox twee drie vier vijf zes fox fox zeven acht";
    CHECK(highlight("fox", text, {"[", "]", 5, 13}) == Texts{"[fox] [fox] zeven", "[fox] twee drie"});
    CHECK(highlight("één", text, {"[", "]", 1, 7}) == Texts{"[één] fox"});
    CHECK(highlight("acht", text, {"[", "]", 1, 1}) == Texts{"[acht]"});
    CHECK(highlight("fox", "a fox, a fox.", {"[", "]", 5, 0}) == Texts{"a [fox], a [fox]."});
  }
}

}  // namespace
}  // namespace sectional::search
