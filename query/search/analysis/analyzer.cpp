#include "query/search/analysis/analyzer.hpp"

#include <libstemmer.h>
#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/translit.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "query/search/analysis/recipes.hpp"
#include "query/search/analysis/unicode.hpp"

namespace sectional::search {
namespace {

/// Longer terms are not stemmed: no language has such words, and some stemmers take quadratic time.
constexpr std::size_t kMaxStemmedBytes = 255;

std::vector<std::string_view> split_list(std::string_view list) {
  auto budget = Budget::unlimited();
  return runs_between_spaces(list, budget);
}

std::string lower_case(std::string_view text, bool turkish) {
  std::string out;
  out.reserve(text.size());
  for (std::size_t at = 0; at < text.size();) {
    const auto next = next_character(text, at);
    put_character(out, turkish && next == U'I' ? U'ı' : static_cast<char32_t>(u_tolower(static_cast<UChar32>(next))));
  }
  return out;
}

std::string folded(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  std::string out;
  icu::StringByteSink sink(&out);
  if (const auto* normalizer = icu::Normalizer2::getNFKCCasefoldInstance(status)) {
    normalizer->normalizeUTF8(0, {text.data(), static_cast<int>(text.size())}, sink, nullptr, status);
  }
  if (U_FAILURE(status)) throw Error::internal("icu_error", std::string("Case folding failed: ") + u_errorName(status));
  return out;
}

std::string in_ascii(std::string text) {
  if (std::ranges::all_of(text, [](unsigned char next) { return next < 0x80; })) return text;
  UErrorCode status = U_ZERO_ERROR;
  thread_local const std::unique_ptr<icu::Transliterator> speller(
      icu::Transliterator::createInstance("Latin-ASCII", UTRANS_FORWARD, status));
  if (!speller) throw Error::internal("icu_error", "ICU cannot spell Latin letters in ASCII.");
  auto letters = icu::UnicodeString::fromUTF8(text);
  speller->transliterate(letters);
  text.clear();
  return letters.toUTF8String(text);
}

void drop_clitics(std::string& term, const Recipe& recipe) {
  for (const std::string_view apostrophe : {"'", "’"}) {
    const auto at = term.find(apostrophe);
    if (at == std::string::npos) continue;
    if (std::ranges::count(split_list(recipe.elisions), std::string_view(term).substr(0, at)) > 0) {
      term.erase(0, at + apostrophe.size());
    }
    if (recipe.possessives && term.ends_with(std::string(apostrophe) + 's')) term.erase(term.rfind(apostrophe));
  }
}

bool is_acronym(std::string_view term) {
  for (std::size_t at = 0; at < term.size(); ++at) {
    if (at % 2 == 0 ? term[at] < 'a' || term[at] > 'z' : term[at] != '.') return false;
  }
  return true;
}

void stem(std::string& term, const char* algorithm) {
  // A stemmer has state, so each thread has its own.
  thread_local std::map<const char*, std::shared_ptr<sb_stemmer>> stemmers;
  auto& stemmer = stemmers[algorithm];
  if (!stemmer) stemmer.reset(sb_stemmer_new(algorithm, nullptr), sb_stemmer_delete);
  if (!stemmer) throw Error::internal("stemmer_error", std::string("libstemmer has no algorithm ") + algorithm + ".");

  const auto* result =
      sb_stemmer_stem(stemmer.get(), reinterpret_cast<const sb_symbol*>(term.data()), static_cast<int>(term.size()));
  if (result == nullptr) throw std::bad_alloc();
  const auto size = static_cast<std::size_t>(sb_stemmer_length(stemmer.get()));
  if (size > 0) term.assign(reinterpret_cast<const char*>(result), size);
}

const Recipe* recipe_of(JsonView description) {
  if (!description) return find_recipe("standard");
  const auto name = description.is_object() ? description["name"] : description;
  if (!name.is_string()) throw Error::bad_request("An analyzer must be a name, or an object with a `name`.");
  if (name.equals("perfield")) throw Error::bad_request("The `perfield` analyzer can only be that of a whole index.");
  const auto* recipe = find_recipe(name.as_string());
  if (recipe == nullptr) throw Error::bad_request("There is no analyzer named `" + excerpt(name.as_string()) + "`.");
  return recipe;
}

bool is_per_field(JsonView description) {
  return description.equals("perfield") || description["name"].equals("perfield");
}

}  // namespace

Analyzer::Analyzer(JsonView description) : recipe_(recipe_of(description)) {
  const auto listed = description["stopwords"];
  if (!listed) {
    for (const auto word : split_list(recipe_->stop_words)) stop_words_.emplace(word);
    return;
  }
  if (!listed.is_array_of_strings()) throw Error::bad_request("An analyzer's `stopwords` must be an array of strings.");
  for (const auto& word : listed.strings()) stop_words_.insert(normalize(word));
}

std::vector<Token> Analyzer::analyze(std::string_view text, Budget& budget) const {
  budget.spend_bytes(text.size());
  std::vector<Token> tokens;
  std::uint32_t next_position = 0;
  for (const auto word : recipe_->tokenizer(text, budget)) {
    budget.spend();
    const auto position = next_position++;
    auto term = normalize(word);
    if (recipe_->possessives || !recipe_->elisions.empty()) drop_clitics(term, *recipe_);
    if (recipe_->acronyms && is_acronym(term)) std::erase(term, '.');
    if (stop_words_.contains(term)) continue;
    if (recipe_->stemmer != nullptr && term.size() <= kMaxStemmedBytes) stem(term, recipe_->stemmer);
    const auto begin = static_cast<std::size_t>(word.data() - text.data());
    tokens.push_back({std::move(term), position, begin, begin + word.size()});
  }
  return tokens;
}

std::string Analyzer::normalize(std::string_view text) const {
  if (recipe_->casing == Casing::keep) return std::string(text);
  if (recipe_->casing == Casing::ascii) return in_ascii(lower_case(text, false));
  return recipe_->casing == Casing::fold ? folded(text) : lower_case(text, recipe_->casing == Casing::turkish);
}

Analyzers::Analyzers(JsonView description)
    : default_(is_per_field(description) ? description["default"] : description) {
  if (!is_per_field(description)) return;
  const auto fields = description["fields"];
  if (fields && !fields.is_object()) throw Error::bad_request("The `fields` of `perfield` must be an object.");
  for (const auto& field : fields.members()) by_field_.emplace(field.name.as_string(), Analyzer(field.value));
}

const Analyzer& Analyzers::of(std::string_view field) const {
  const auto found = by_field_.find(field);
  return found == by_field_.end() ? default_ : found->second;
}

}  // namespace sectional::search
