#include <algorithm>

#include "base/json/json_writer.hpp"
#include "query/mango/index/json_index.hpp"
#include "query/mango/run/match_stream.hpp"
#include "query/mango/run/row_matches.hpp"
#include "query/row_stream.hpp"

namespace sectional::mango {
namespace {

/// Reads single ids from the shards that own them, where a scan would seek on every shard.
class LookUps final : public RowStream {
 public:
  LookUps(std::vector<KeyRange> ids, RowSource& source) : ids_(std::move(ids)), source_(source) {}

  static bool suffice_for(const std::vector<KeyRange>& ranges) {
    return std::ranges::all_of(ranges, [](const KeyRange& range) { return range == KeyRange::only(range.begin); });
  }

  const Row* next() override {
    if (taken_ == ids_.size()) return nullptr;
    row_ = {taken_, ids_[taken_].begin, ids_[taken_].begin};
    ++taken_;
    return &row_;
  }
  std::optional<Document> document() override { return source_.document(row_.id); }

 private:
  std::vector<KeyRange> ids_;
  RowSource& source_;
  std::size_t taken_ = 0;
  Row row_;
};

class ScanMatches final : public RowMatches {
 public:
  /// Opens every step at once, so that any waiting for an index comes before the first row.
  ScanMatches(const FindRequest& request, const Plan& plan, RowSource& source, Budget& budget)
      : RowMatches(request, budget), plan_(plan), step_(request.bookmark ? request.bookmark->scan : 0) {
    readers_.resize(plan.steps.size());
    for (auto step = step_; step < readers_.size(); ++step) readers_[step] = open(step, source);
  }

  bool next() override {
    for (; step_ < readers_.size(); ++step_) {
      auto& reader = readers_[step_];
      while (reader.rows && (row_ = reader.rows->next()) != nullptr) {
        budget_.spend();
        if (accepts(reader)) return true;
      }
    }
    return false;
  }

  std::span<JsonView> values() override { return values_of(readers_[step_], *row_); }
  std::string_view id() const override { return row_->id; }

  const std::string* screened() const override {
    const auto* screening = readers_[step_].rows->screening();
    return screening != nullptr ? &screening->match : nullptr;
  }

  void mark(Bookmark& bookmark) const override {
    bookmark.scan = step_;
    bookmark.position = row_->position;
  }

 private:
  /// The ranges past the bookmark, in the order of reading.
  std::vector<KeyRange> ranges_left(std::vector<KeyRange> ranges, std::size_t step) const {
    const auto direction = request_.sort.direction();
    if (const auto& bookmark = request_.bookmark; bookmark && bookmark->scan == step) {
      for (auto& range : ranges) range = range.past(bookmark->position, direction);
      std::erase_if(ranges, [](const KeyRange& range) { return range.empty(); });
    }
    if (direction == Direction::ascending || ranges.empty()) return ranges;
    // An oversized document may belong anywhere in the order, so a sort must meet it first.
    const auto* index = plan_.candidate_of(step).json_index();
    const bool leads = index != nullptr && index->has_elements() && ranges.front() == oversized_rows();
    std::reverse(ranges.begin() + (leads ? 1 : 0), ranges.end());
    return ranges;
  }

  Reader open(std::size_t step, RowSource& source) {
    const bool skips = request_.skip > 0 && plan_.is_exact(request_);
    auto ranges = ranges_left(skips ? ranges_of_matches(plan_, step) : plan_.steps[step].ranges, step);
    if (ranges.empty()) return {};
    const auto& candidate = plan_.candidate_of(step);
    const auto* index = candidate.json_index();
    if (index == nullptr && LookUps::suffice_for(ranges)) return {std::make_unique<LookUps>(std::move(ranges), source)};
    const bool covering = index != nullptr && covers(request_, *index);
    auto scan = scan_of(request_, candidate, std::move(ranges));
    scan.direction = request_.sort.direction();
    if (skips) skipped_ = source.skip(scan, request_.skip);
    scan.documents_wanted = covering ? 0 : request_.limit;
    // The branches of an `$or` may each want another element, and share a step.
    if (index != nullptr && index->has_elements() && (plan_.branching != nullptr || candidate.fit->may_repeat()))
      scan.distinct_within = plan_.steps[step].ranges;
    // With several steps, only the whole document says to which of them a match belongs.
    if (plan_.branching == nullptr) scan.screen = request_.other_screen.value_or(covering ? "" : request_.screen);
    return reader_of(source.scan(std::move(scan)), index, covering);
  }

  bool accepts(Reader& reader) {
    const auto* screening = reader.rows->screening();
    if (screening != nullptr) {
      keys_examined_ += screening->keys_examined;
      documents_examined_ += screening->documents_examined;
    }
    const bool is_match =
        screening != nullptr ? !screening->match.empty() : matches(reader, *row_) && belongs_to_step();
    if (is_match && !request_.sort.names.empty()) refuse_if_oversized();
    return is_match;
  }

  void refuse_if_oversized() const {
    const auto* index = plan_.candidate_of(step_).json_index();
    if (index == nullptr || !index->has_elements() || !oversized_rows().contains(row_->position)) return;
    throw Error::invalid("no_usable_index", "The index of " + index->column_names() +
                                                " cannot sort a document that matches: its rows there would be too "
                                                "large. Name another index with `use_index`.");
  }

  bool belongs_to_step() {
    if (plan_.branching == nullptr) return true;
    const auto& branches = plan_.branching->children;
    const auto first = std::ranges::find_if(branches, [this](const Condition& one) { return matcher_.holds(one); });
    return plan_.step_of_branch[static_cast<std::size_t>(first - branches.begin())] == step_;
  }

  const Plan& plan_;
  std::vector<Reader> readers_;
  std::size_t step_;
  const Row* row_ = nullptr;
};

}  // namespace

std::unique_ptr<MatchStream> scan_matches(const FindRequest& request, const Plan& plan, RowSource& source,
                                          Budget& budget) {
  return std::make_unique<ScanMatches>(request, plan, source, budget);
}

}  // namespace sectional::mango
