#include "query/mango/run/screen.hpp"

#include "query/mango/run/row_matches.hpp"

namespace sectional::mango {
namespace {

/// After this many rows without a match, one is sent anyway. The node that merges the streams can then go on with the
/// others, and may find that it has enough.
constexpr std::uint64_t kMostRejectedInRow = 256;

/// Holds what `MatchStream` refers to, so that it is built first.
struct ScreenRequest {
  FindRequest request;
  std::shared_ptr<const IndexDefinition> index;
};

class Screen final : private ScreenRequest, private RowMatches {
 public:
  Screen(std::unique_ptr<RowStream> rows, const Scan& scan, Budget& budget)
      : ScreenRequest{FindRequest::parse(JsonView(scan.screen), {}, budget), scan.index},
        RowMatches(request, budget),
        reader_(reader_of(std::move(rows), dynamic_cast<const JsonIndex*>(index.get()), false)) {}

  bool next() override {
    keys_examined_ = documents_examined_ = 0;
    screening.match.clear();
    std::uint64_t rejected = 0;
    for (; !has_ended_ && rejected < kMostRejectedInRow; ++rejected) {
      const auto* read = reader_.rows->next();
      if (has_ended_ = read == nullptr; has_ended_) break;
      budget_.spend();
      position_ = read->position;
      id_ = read->id;
      row = {read->range, position_};
      if (!matches(reader_, *read)) continue;
      write(screening.match);
      break;
    }
    screening.keys_examined = keys_examined_;
    screening.documents_examined = documents_examined_;
    return rejected > 0 || !screening.match.empty();
  }

  Row row;
  Screening screening;

 private:
  void mark(Bookmark& bookmark) const override { bookmark.position = position_; }
  std::string_view id() const override { return id_; }

  Reader reader_;
  std::string position_;
  std::string_view id_;
  bool has_ended_ = false;
};

class MatchesAmong final : public RowMatches {
 public:
  MatchesAmong(const FindRequest& request, std::unique_ptr<RowStream> rows, const JsonIndex* index, Budget& budget)
      : RowMatches(request, budget),
        reader_(reader_of(std::move(rows), index, index != nullptr && covers(request, *index))) {}

  bool next() override {
    while ((row_ = reader_.rows->next()) != nullptr) {
      budget_.spend();
      if (matches(reader_, *row_)) return true;
    }
    return false;
  }

  std::span<JsonView> values() override { return values_of(reader_, *row_); }
  std::string_view id() const override { return row_->id; }
  void mark(Bookmark& bookmark) const override { bookmark.position = row_->position; }

 private:
  Reader reader_;
  const Row* row_ = nullptr;
};

class ScreenedRows final : public RowStream {
 public:
  ScreenedRows(std::unique_ptr<RowStream> rows, const Scan& scan, Budget& budget)
      : screen_(std::move(rows), scan, budget) {}

  const Row* next() override { return screen_.next() ? &screen_.row : nullptr; }
  std::optional<Document> document() override { return std::nullopt; }
  const Screening* screening() const override { return &screen_.screening; }

 private:
  Screen screen_;
};

}  // namespace

std::unique_ptr<MatchStream> matches_among(const FindRequest& request, std::unique_ptr<RowStream> rows,
                                           const Scan& scan, Budget& budget) {
  return std::make_unique<MatchesAmong>(request, std::move(rows), dynamic_cast<const JsonIndex*>(scan.index.get()),
                                        budget);
}

std::unique_ptr<RowStream> screen_rows(std::unique_ptr<RowStream> rows, const Scan& scan, Budget& budget) {
  return std::make_unique<ScreenedRows>(std::move(rows), scan, budget);
}

}  // namespace sectional::mango
