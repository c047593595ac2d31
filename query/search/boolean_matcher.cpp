#include "query/search/boolean_matcher.hpp"

#include <algorithm>
#include <utility>

namespace sectional::search {
namespace {

/// Asking a clause that is ahead already reads nothing, and costs about this part of a unit of budget.
constexpr std::size_t kClausesPerUnit = 32;

bool matches(Matcher& matcher, std::string_view id) {
  if (const auto verdict = matcher.probe(id)) return *verdict;
  return matcher.seek(id) && matcher.id() == id;
}

class AnyMatcher final : public Matcher {
 public:
  AnyMatcher(Matchers clauses, Budget& budget) : clauses_(std::move(clauses)), budget_(budget) {}

  bool seek(std::string_view target) override {
    budget_.spend(clauses_.size() / kClausesPerUnit);
    std::erase_if(clauses_, [&](const auto& clause) { return !clause->seek(target); });
    if (clauses_.empty()) return false;
    id_ = (*std::ranges::min_element(clauses_, {}, &Matcher::id))->id();
    return true;
  }

  std::string_view id() const override { return id_; }

  /// Adds in the query's order, so that equal documents get equal scores on every shard.
  double score() override {
    double sum = 0;
    for (const auto& clause : clauses_) sum += clause->id() == id_ ? clause->score() : 0;
    return sum;
  }

 private:
  Matchers clauses_;
  Budget& budget_;
  std::string_view id_;
};

class AllMatcher final : public Matcher {
 public:
  AllMatcher(Matchers must, Matchers should, Matchers must_not, Budget& budget)
      : must_(std::move(must)), should_(std::move(should)), must_not_(std::move(must_not)), budget_(budget) {
    std::ranges::stable_partition(must_, [](const auto& clause) { return !clause->likes_probing(); });
  }

  bool seek(std::string_view target) override {
    if (ended_ || (found_ && id_ >= target)) return !ended_;
    id_ = target;
    for (found_ = false; !found_ && !ended_;) try_candidate();
    return found_;
  }

  std::string_view id() const override { return id_; }

  double score() override {
    double sum = 0;
    for (const auto& clause : must_) sum += clause->score();
    for (const auto& clause : should_) sum += matches(*clause, id_) ? clause->score() : 0;
    return sum;
  }

 private:
  /// Finds a match at the first clause's next document, or moves `id_` to the least id that still could be one.
  void try_candidate() {
    budget_.spend((must_.size() + should_.size() + must_not_.size()) / kClausesPerUnit);
    for (const auto& clause : must_) {
      const bool leads = clause == must_.front();
      if (const auto verdict = leads ? std::nullopt : clause->probe(id_)) {
        if (*verdict) continue;
        return skip_candidate();
      }
      ended_ = !clause->seek(id_);
      if (ended_) return;
      if (clause->id() == id_) continue;
      id_ = clause->id();
      if (!leads) return;
    }
    found_ = std::ranges::none_of(must_not_, [&](const auto& clause) { return matches(*clause, id_); });
    if (!found_) skip_candidate();
  }

  void skip_candidate() { id_ += '\0'; }

  Matchers must_;
  Matchers should_;
  Matchers must_not_;
  Budget& budget_;
  std::string id_;
  bool found_ = false;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<Matcher> boolean_matcher(Matchers must, Matchers should, Matchers must_not, Budget& budget) {
  if (must.empty()) {
    auto any = std::make_unique<AnyMatcher>(std::exchange(should, {}), budget);
    if (must_not.empty()) return any;
    must.push_back(std::move(any));
  }
  return std::make_unique<AllMatcher>(std::move(must), std::move(should), std::move(must_not), budget);
}

}  // namespace sectional::search
