#include "query/search/match/expansion.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "query/search/index/rows.hpp"
#include "query/search/match/list_cursor.hpp"

namespace sectional::search {
namespace {

/// A look-up costs about as much as reading this many rows.
constexpr std::size_t kRowsPerLookUp = 16;

struct Match {
  std::string id;
  double score = 0;
};

/// Collects the matches from one id on, as many of the lowest ids as fit in the memory limit.
class Window {
 public:
  Window(std::string_view first, std::size_t memory_bytes) : first_(first), memory_bytes_(memory_bytes) {}

  void add(std::string_view id, double score, Budget& budget) {
    if (id < first_ || (end_ && id >= *end_)) return;
    matches_.push_back({std::string(id), score});
    bytes_ += sizeof(Match) + id.size();
    if (bytes_ > memory_bytes_) shrink(budget);
  }

  /// Puts the matches in id order, each once with its best score.
  void sort(Budget& budget) {
    budget.spend(matches_.size() / 4);
    std::ranges::sort(matches_, [](const Match& a, const Match& b) {
      const auto order = a.id <=> b.id;
      return order == 0 ? a.score > b.score : order < 0;
    });
    matches_.erase(std::ranges::unique(matches_, {}, &Match::id).begin(), matches_.end());
  }

  const std::vector<Match>& matches() const { return matches_; }
  /// The id of the first match that did not fit, if any.
  const std::optional<std::string>& end() const { return end_; }

 private:
  void shrink(Budget& budget) {
    sort(budget);
    std::size_t kept = 0;
    for (bytes_ = 0; kept < matches_.size() && bytes_ <= memory_bytes_ / 4 * 3; ++kept) {
      bytes_ += sizeof(Match) + matches_[kept].id.size();
    }
    if (kept < matches_.size()) end_ = matches_[kept].id;
    matches_.resize(kept);
  }

  std::string first_;
  std::optional<std::string> end_;
  std::vector<Match> matches_;
  std::size_t memory_bytes_;
  std::size_t bytes_ = 0;
};

class ExpansionMatcher final : public Matcher {
 public:
  ExpansionMatcher(Expansion expansion, double boost, std::size_t memory_bytes, IndexReader& reader, Budget& budget)
      : expansion_(std::move(expansion)),
        boost_(boost),
        memory_bytes_(memory_bytes),
        cursor_(reader.cursor()),
        budget_(budget) {}

  bool seek(std::string_view target) override {
    if (!window_) start_window(target);
    for (;; start_window(target)) {
      if (!complete_) read_rows(std::numeric_limits<std::size_t>::max());
      const auto& matches = window_->matches();
      while (at_ < matches.size() && matches[at_].id < target) ++at_;
      if (at_ < matches.size()) return true;
      if (!window_->end()) return false;
    }
  }

  std::string_view id() const override { return window_->matches()[at_].id; }
  double score() override { return expansion_.pattern ? boost_ * window_->matches()[at_].score : boost_; }

  bool prefers_probe() const override { return expansion_.look_up != nullptr; }

  /// It is not known in advance whether reading the lists is cheaper than looking up every probed document. Reading a
  /// few rows with each look-up costs at most twice as much as the better choice.
  std::optional<bool> probe(std::string_view id) override {
    if (!expansion_.look_up || complete_) return std::nullopt;
    if (!window_) start_window(id);
    read_rows(kRowsPerLookUp);
    if (complete_) return std::nullopt;
    return expansion_.look_up(id);
  }

 private:
  void start_window(std::string_view first) {
    window_.emplace(first, memory_bytes_);
    complete_ = false;
    at_ = 0;
    matched_list_.clear();
    cursor_->seek(expansion_.rows, Direction::ascending);
  }

  void read_rows(std::size_t count) {
    for (; count > 0; --count) {
      if (!cursor_->next()) {
        window_->sort(budget_);
        complete_ = true;
        return;
      }
      const auto key = cursor_->key();
      if (matched_list_.empty() || !key.starts_with(matched_list_)) match_list(key);
      if (matched_score_ > 0) {
        window_->add(key.substr(matched_list_.size()), matched_score_, budget_);
      } else if (++rows_skipped_ == kStepsPerSeek) {
        cursor_->seek(expansion_.rows.intersect({*key_after_prefix(matched_list_)}), Direction::ascending);
      }
    }
  }

  void match_list(std::string_view key) {
    const auto rest = key.substr(expansion_.head.size());
    const auto part = rest.substr(0, key_part_size(rest));
    matched_list_ = key.substr(0, expansion_.head.size() + part.size());
    matched_score_ = 1;
    rows_skipped_ = 0;
    if (!expansion_.pattern) return;
    const auto term = read_key_part(part);
    const auto verdict = expansion_.pattern->match(term, budget_);
    matched_score_ = verdict.score;
    if (verdict.dead_prefix > 0 && verdict.dead_prefix <= kMaxKeyPart) {
      matched_list_ = partial_prefix(expansion_.head, term.substr(0, verdict.dead_prefix));
    }
  }

  Expansion expansion_;
  double boost_;
  std::size_t memory_bytes_;
  std::unique_ptr<IndexCursor> cursor_;
  Budget& budget_;

  std::optional<Window> window_;
  bool complete_ = false;
  std::size_t at_ = 0;

  /// Keys with this prefix have the score `matched_score_`. If that score is above 0, the prefix is that of one list.
  std::string matched_list_;
  double matched_score_ = 0;
  int rows_skipped_ = 0;
};

}  // namespace

std::unique_ptr<Matcher> expansion_matcher(Expansion expansion, double boost, std::size_t memory_bytes,
                                           IndexReader& reader, Budget& budget) {
  return std::make_unique<ExpansionMatcher>(std::move(expansion), boost, memory_bytes, reader, budget);
}

}  // namespace sectional::search
