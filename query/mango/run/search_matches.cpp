#include <algorithm>

#include "query/mango/index/text_index.hpp"
#include "query/mango/plan/text_query.hpp"
#include "query/mango/run/match_stream.hpp"
#include "query/search/searcher.hpp"

namespace sectional::mango {
namespace {

/// A search may have to visit all its matches, so pages grow, up to this many hits.
constexpr std::size_t kMaxPage = 16'384;

/// Pages through a search that finds at least the matches, and checks each hit's document against the selector.
class SearchMatches final : private TextMatcher, public MatchStream {
 public:
  SearchMatches(const FindRequest& request, const NamedIndex& index, search::SearchSource& source, Budget& budget)
      : MatchStream(request, budget, this),
        index_(static_cast<const TextIndex&>(*index.definition)),
        conjuncts_(conjuncts_of(request.selector.predicate().root)),
        search_{.query = text_query(request.selector, index_, source.takes_collation_keys(), budget),
                .order = text_order(request),
                .limit = std::min(request.skip + request.limit, kMaxPage) + 1,
                .bookmark = request.bookmark ? request.bookmark->position : "",
                .omits_total = true},
        searcher_(source.open(index.definition)),
        page_(searcher_->search(search_)) {
    std::ranges::sort(conjuncts_);
    for (const auto& name : request.sort.names) {
      const auto field = TextSortField::parse(name);
      if (!field.type && std::ranges::count(field.path, "[]") == 0) required_.push_back(sort_fields_.add(field.path));
    }
  }

  bool next() override {
    while (taken_ < page_.hits.size() || turn_page()) {
      ++taken_;
      if (examine(searcher_->document(hit()), &index_.filter()) && has_sort_fields()) return true;
    }
    return false;
  }

  std::string_view id() const override { return hit().id; }
  void mark(Bookmark& bookmark) const override { bookmark.position = page_.bookmark_after(hit()); }

 private:
  const search::Hit& hit() const { return page_.hits[taken_ - 1]; }

  bool turn_page() {
    if (page_.hits.size() < search_.limit) return false;
    search_.bookmark = page_.bookmark();
    search_.limit = std::min(search_.limit * 8, kMaxPage);
    page_ = searcher_->search(search_);
    taken_ = 0;
    return !page_.hits.empty();
  }

  /// Whether the document has every untyped sort field. A JSON index could have served such a sort, and would omit the
  /// documents that lack one, so this plan omits them too.
  bool has_sort_fields() const {
    if (required_.empty()) return true;
    std::vector<JsonView> values(sort_fields_.size());
    sort_fields_.resolve(kRootField, json_, values);
    return std::ranges::all_of(required_, [&](FieldId field) { return static_cast<bool>(values[field]); });
  }

  /// A `$text` that is a top-level conjunct was already decided by the search. Inside an `$or`, the hit may have
  /// matched another branch, so the index is searched again for this document.
  bool holds(const Condition& text) override {
    if (std::ranges::binary_search(conjuncts_, &text)) return !text.negated;
    search::BooleanQuery both{.must = {id_query(hit().id), words_query(text, index_, budget_)}};
    const auto found = searcher_->search({.query = {std::move(both), 0}, .order = {}, .limit = kMaxPage});
    return std::ranges::count(found.hits, hit().id, &search::Hit::id) > 0;
  }

  const TextIndex& index_;
  Conjunction conjuncts_;
  search::SearchRequest search_;
  std::unique_ptr<search::Searcher> searcher_;
  search::SearchResult page_;
  std::size_t taken_ = 0;
  FieldSet sort_fields_;
  std::vector<FieldId> required_;
};

}  // namespace

std::unique_ptr<MatchStream> search_matches(const FindRequest& request, const Plan& plan, search::SearchSource& source,
                                            Budget& budget) {
  return std::make_unique<SearchMatches>(request, *plan.candidate_of(0).index, source, budget);
}

}  // namespace sectional::mango
