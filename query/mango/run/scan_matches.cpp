#include <algorithm>

#include "base/json/json_writer.hpp"
#include "query/mango/index/json_index.hpp"
#include "query/mango/run/match_stream.hpp"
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

/// Maps an index's columns, and the document id, to their fields in a `FieldSet`.
class KeyFields {
 public:
  KeyFields() = default;
  KeyFields(const FieldSet& fields, const JsonIndex& index) : id_(fields.find({"_id"})) {
    for (const auto& column : index.columns()) columns_.push_back(fields.find(column));
  }

  /// Calls `load(field, value)` for each mapped column and for the id. The id's value is valid until the next call.
  template <class Load>
  void read(const Row& row, const Load& load) {
    auto column = columns_.begin();
    for (const auto value : row.key.elements()) {
      if (const auto field = *column++) load(*field, value);
    }
    if (!id_) return;
    id_json_.clear();
    put_json_string(id_json_, row.id);
    load(*id_, JsonView(id_json_));
  }

 private:
  std::vector<std::optional<FieldId>> columns_;
  std::optional<FieldId> id_;
  std::string id_json_;
};

class ScanMatches final : public MatchStream {
 public:
  /// Opens every step at once, so that any waiting for an index comes before the first row.
  ScanMatches(const FindRequest& request, const Plan& plan, RowSource& source, Budget& budget)
      : MatchStream(request, budget), plan_(plan), step_(request.bookmark ? request.bookmark->scan : 0) {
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

  void write(std::string& out) override {
    auto& reader = readers_[step_];
    if (!reader.covering) return MatchStream::write(out);
    budget_.spend(projected_.size() / 16);
    std::ranges::fill(projected_, JsonView());
    const auto& projection = *request_.projection;
    reader.in_projection.read(
        *row_, [&](FieldId field, JsonView value) { projection.fields().resolve(field, value, projected_); });
    projection.write(out, projected_);
  }

  void mark(Bookmark& bookmark) const override {
    bookmark.scan = step_;
    bookmark.position = row_->position;
  }

 private:
  struct Reader {
    /// Null if there is nothing to read.
    std::unique_ptr<RowStream> rows;
    Conjunction on_keys;
    bool covering = false;
    KeyFields in_selector;
    KeyFields in_projection;
    const PartialFilter* filter = nullptr;
  };

  /// A step's ranges past the bookmark, in the order of reading.
  std::vector<KeyRange> ranges_left(std::size_t step) const {
    auto ranges = plan_.steps[step].ranges;
    const auto direction = request_.sort.direction;
    if (const auto& bookmark = request_.bookmark; bookmark && bookmark->scan == step) {
      for (auto& range : ranges) range = range.past(bookmark->position, direction);
      std::erase_if(ranges, [](const KeyRange& range) { return range.empty(); });
    }
    if (direction == Direction::descending) std::ranges::reverse(ranges);
    return ranges;
  }

  Reader open(std::size_t step, RowSource& source) const {
    auto ranges = ranges_left(step);
    if (ranges.empty()) return {};
    const auto& candidate = plan_.candidate_of(step);
    const auto* index = candidate.json_index();
    if (index == nullptr) {
      if (LookUps::suffice_for(ranges)) return {std::make_unique<LookUps>(std::move(ranges), source)};
      return {source.scan({nullptr, std::move(ranges), request_.sort.direction})};
    }
    const auto& predicate = request_.selector.predicate();
    const auto documents = candidate.covering ? 0 : request_.limit;
    return {source.scan({candidate.index->definition, std::move(ranges), request_.sort.direction, documents}),
            conditions_on_keys(predicate, *index),
            candidate.covering,
            KeyFields(predicate.fields, *index),
            candidate.covering ? KeyFields(request_.projection->fields(), *index) : KeyFields(),
            &index->filter()};
  }

  bool accepts(Reader& reader) {
    bool passes = true;
    if (!reader.on_keys.empty()) {
      matcher_.clear();
      reader.in_selector.read(*row_, [this](FieldId field, JsonView value) { matcher_.load(field, value); });
      passes = std::ranges::all_of(reader.on_keys, [this](const Condition* one) { return matcher_.holds(*one); });
    }
    if (passes && !reader.covering) return examine(reader.rows->document(), reader.filter) && belongs_to_step();
    ++keys_examined_;
    return passes && belongs_to_step();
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
