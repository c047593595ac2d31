#include <algorithm>
#include <numeric>
#include <queue>
#include <utility>

#include "query/search/match/matcher.hpp"

namespace sectional::search {
namespace {

/// Checking a clause that is already past the candidate reads nothing, so this many checks cost one unit of budget.
constexpr std::size_t kClausesPerUnit = 32;

bool matches(Matcher& matcher, std::string_view id) {
  if (const auto verdict = matcher.probe(id)) return *verdict;
  return matcher.seek(id) && matcher.id() == id;
}

/// The union of its clauses. Only those that are behind move, so a match costs the logarithm of the clause count.
class AnyMatcher final : public Matcher {
 public:
  explicit AnyMatcher(Matchers clauses) : clauses_(std::move(clauses)), current_(clauses_.size()) {
    std::iota(current_.begin(), current_.end(), 0);
  }

  bool seek(std::string_view target) override {
    if (id_ && *id_ >= target) return true;
    while (!ahead_.empty() && ahead_.top().first < target) take_nearest();
    for (const auto clause : current_) {
      if (clauses_[clause]->seek(target)) ahead_.emplace(clauses_[clause]->id(), clause);
    }
    current_.clear();
    id_.reset();
    if (ahead_.empty()) return false;
    id_ = ahead_.top().first;
    while (!ahead_.empty() && ahead_.top().first == *id_) take_nearest();
    return true;
  }

  std::string_view id() const override { return *id_; }

  /// Sums the clauses' scores in the query's order, so that equal documents get equal scores on every shard.
  double score() override {
    double sum = 0;
    for (const auto clause : current_) sum += clauses_[clause]->score();
    return sum;
  }

 private:
  /// The document id that a clause is at, and the clause's index in `clauses_`.
  using Place = std::pair<std::string_view, std::size_t>;

  void take_nearest() {
    current_.push_back(ahead_.top().second);
    ahead_.pop();
  }

  Matchers clauses_;
  /// The clauses that are at `id_`. Before the first seek, it holds every clause.
  std::vector<std::size_t> current_;
  std::priority_queue<Place, std::vector<Place>, std::greater<>> ahead_;
  std::optional<std::string_view> id_;
};

class AllMatcher final : public Matcher {
 public:
  AllMatcher(Matchers must, Matchers should, Matchers must_not, Budget& budget)
      : must_(std::move(must)), should_(std::move(should)), must_not_(std::move(must_not)), budget_(budget) {
    std::ranges::stable_partition(must_, [](const auto& clause) { return !clause->prefers_probe(); });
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
    auto any = std::make_unique<AnyMatcher>(std::exchange(should, {}));
    if (must_not.empty()) return any;
    must.push_back(std::move(any));
  }
  return std::make_unique<AllMatcher>(std::move(must), std::move(should), std::move(must_not), budget);
}

}  // namespace sectional::search
