#include "query/view/read_ahead.hpp"

#include <algorithm>
#include <array>

namespace sectional {
namespace {

/// Batching fewer look-ups than this gains nothing.
constexpr std::uint64_t kLeastPageRows = 4;
constexpr std::uint64_t kMostPageRows = 32;
constexpr std::size_t kRowBytes = 512;

class ReadAhead final : public RowStream {
 public:
  ReadAhead(std::unique_ptr<RowStream> rows, StoredIndex& index, std::uint64_t page_rows)
      : rows_(std::move(rows)), index_(index), page_rows_(page_rows) {
    page_.reserve(page_rows);
    text_.reserve(page_rows * kRowBytes);
  }

  const Row* next() override {
    is_wasteful_ = is_wasteful_ || std::exchange(awaits_document_, true);
    if (++at_ >= page_.size()) turn_page();
    return page_.empty() ? nullptr : &page_[at_];
  }

  std::optional<Document> document() override {
    awaits_document_ = false;
    if (documents_.empty() && !is_wasteful_) {
      std::array<std::string_view, kMostPageRows> ids;
      std::ranges::transform(page_, ids.begin(), &Row::id);
      documents_ = index_.prefetch_documents(std::span(ids).first(page_.size()));
    }
    if (documents_.empty() || !documents_[at_]) return index_.document(page_[at_].id);
    return std::exchange(documents_[at_], std::nullopt);
  }

 private:
  void turn_page() {
    at_ = 0;
    page_.clear();
    text_.clear();
    documents_.clear();
    while (const auto* row = rows_->next()) {
      const auto bytes = row->position.size() + row->id.size() + row->key.text().size() + row->value.text().size();
      // A page's last row need not be copied: it stays valid until `rows_` advances.
      if (is_wasteful_ || page_.size() + 1 == page_rows_ || text_.size() + bytes > text_.capacity()) {
        return page_.push_back(*row);
      }
      page_.push_back({row->range, keep(row->position), keep(row->id), JsonView(keep(row->key.text())),
                       JsonView(keep(row->value.text()))});
    }
  }

  std::string_view keep(std::string_view part) {
    return std::string_view(text_.append(part)).substr(text_.size() - part.size());
  }

  const std::unique_ptr<RowStream> rows_;
  StoredIndex& index_;
  const std::uint64_t page_rows_;
  std::vector<Row> page_;
  /// Holds the bytes that the page's rows point into, and so must never grow past its capacity.
  std::string text_;
  std::vector<std::optional<Document>> documents_;
  std::size_t at_ = 0;
  bool awaits_document_ = false;
  bool is_wasteful_ = false;
};

}  // namespace

std::unique_ptr<RowStream> read_documents_ahead(std::unique_ptr<RowStream> rows, StoredIndex& index,
                                                std::uint64_t documents_wanted) {
  if (documents_wanted < kLeastPageRows) return rows;
  return std::make_unique<ReadAhead>(std::move(rows), index, std::min(documents_wanted, kMostPageRows));
}

}  // namespace sectional
