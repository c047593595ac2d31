#include "query/search/analysis/recipes.hpp"

#include <algorithm>
#include <array>

namespace sectional::search {
namespace {

// The English words are those that the API documents. The other lists are short on purpose: articles, conjunctions and
// the commonest prepositions. BM25 gives little weight to the common words that they miss.
constexpr std::string_view kEnglish =
    "a an and are as at be but by for if in into is it no not of on or such that the their then there these they this "
    "to was will with";
constexpr std::string_view kArabic = "في من على إلى عن مع أن أو و هذا هذه التي الذي";
constexpr std::string_view kCatalan = "a al als amb de del dels el els en i la les o per que un una";
constexpr std::string_view kDanish = "af at de den der det eller en er et for fra i med men og om på som til";
constexpr std::string_view kDutch = "aan dat de die een en het in is maar met of om op te van voor";
constexpr std::string_view kFinnish = "ei että ja jos kuin kun mutta on ovat se sekä tai";
constexpr std::string_view kFrench =
    "à au aux avec ce dans de des du en et la le les mais ou par pour que qui sur un une";
constexpr std::string_view kGerman =
    "aber am an auf das dass dem den der des die ein eine einem einen einer eines für im in ist mit oder und von zu";
constexpr std::string_view kGreek = "από για η και με να ο οι σε τα την το τον του των";
constexpr std::string_view kHindi = "और का की के को पर में से है हैं";
constexpr std::string_view kHungarian = "a az de egy és ez hogy is meg vagy";
constexpr std::string_view kIndonesian = "atau dan dari dengan di ini itu ke pada untuk yang";
constexpr std::string_view kItalian = "a al che con da del della di e gli i il in la le lo ma o per su un una uno";
constexpr std::string_view kJapanese = "が で です と に の は へ ます も や を";
constexpr std::string_view kNorwegian = "at av de den det eller en er et for fra i med men og om på som til å";
constexpr std::string_view kPortuguese = "a ao as com da das de do dos e em mas na no o os ou para por que um uma";
constexpr std::string_view kRomanian = "cu dar de din în la o pe pentru sau și un";
constexpr std::string_view kRussian = "а в во для за и из или к на не но о от по с у что";
constexpr std::string_view kSpanish = "a al con de del el en la las lo los o para pero por que un una y";
constexpr std::string_view kSwedish = "att av de den det eller en ett från för i med men och om på som till är";
constexpr std::string_view kTurkish = "ama bir bu da de için ile ve veya";

constexpr Recipe stemmed(const char* language, std::string_view stop_words = {}, std::string_view elisions = {}) {
  return {.name = language, .elisions = elisions, .stop_words = stop_words, .stemmer = language};
}

constexpr std::array kRecipes = {
    Recipe{.name = "standard", .stop_words = kEnglish},
    Recipe{.name = "keyword", .tokenizer = whole_text, .casing = Casing::keep},
    Recipe{.name = "simple", .tokenizer = runs_of_letters},
    Recipe{.name = "simple_asciifolding", .tokenizer = runs_of_letters, .casing = Casing::ascii},
    Recipe{.name = "whitespace", .tokenizer = runs_between_spaces, .casing = Casing::keep},
    Recipe{.name = "email", .tokenizer = words_and_addresses, .stop_words = kEnglish},
    Recipe{
        .name = "classic", .tokenizer = words_and_codes, .possessives = true, .acronyms = true, .stop_words = kEnglish},

    Recipe{.name = "english", .possessives = true, .stop_words = kEnglish, .stemmer = "porter"},
    Recipe{.name = "brazilian", .stop_words = kPortuguese, .stemmer = "portuguese"},
    Recipe{.name = "turkish", .casing = Casing::turkish, .stop_words = kTurkish, .stemmer = "turkish"},
    stemmed("arabic", kArabic),
    stemmed("armenian"),
    stemmed("basque"),
    stemmed("catalan", kCatalan, "d l m n s t"),
    stemmed("danish", kDanish),
    stemmed("dutch", kDutch),
    stemmed("finnish", kFinnish),
    stemmed("french", kFrench, "c d j l m n qu s t"),
    stemmed("german", kGerman),
    stemmed("greek", kGreek),
    stemmed("hindi", kHindi),
    stemmed("hungarian", kHungarian),
    stemmed("indonesian", kIndonesian),
    stemmed("irish", {}, "b d m"),
    stemmed("italian", kItalian, "all d dall dell l nell sull un"),
    stemmed("lithuanian"),
    stemmed("nepali"),
    stemmed("norwegian", kNorwegian),
    stemmed("portuguese", kPortuguese),
    stemmed("romanian", kRomanian),
    stemmed("russian", kRussian),
    stemmed("serbian"),
    stemmed("spanish", kSpanish),
    stemmed("swedish", kSwedish),
    stemmed("tamil"),

    Recipe{.name = "japanese", .casing = Casing::fold, .stop_words = kJapanese},
    Recipe{.name = "chinese", .casing = Casing::fold},
    Recipe{.name = "cjk", .casing = Casing::fold, .stop_words = kEnglish},

    // libstemmer has no algorithm for these languages.
    Recipe{.name = "bengali"},
    Recipe{.name = "bulgarian"},
    Recipe{.name = "czech"},
    Recipe{.name = "estonian"},
    Recipe{.name = "galician"},
    Recipe{.name = "latvian"},
    Recipe{.name = "persian"},
    Recipe{.name = "polish"},
    Recipe{.name = "sorani"},
    Recipe{.name = "telugu"},
    Recipe{.name = "thai"},
};

}  // namespace

const Recipe* find_recipe(std::string_view name) {
  const auto* found = std::ranges::find(kRecipes, name, &Recipe::name);
  return found == kRecipes.end() ? nullptr : found;
}

}  // namespace sectional::search
