#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "query/index/index_reader.hpp"
#include "query/index/reducer.hpp"
#include "query/search/searcher.hpp"

namespace sectional::search {

/// The rows of one index in memory, with a count of the rows read.
struct MemoryShard {
  std::map<std::string, std::string, std::less<>> rows;
  const Reducer* reducer = nullptr;
  std::uint64_t rows_read = 0;

  std::unique_ptr<SearchShard> open(Budget& budget);
};

class MemoryCursor final : public IndexCursor {
 public:
  MemoryCursor(MemoryShard& shard, Budget& budget) : shard_(shard), budget_(budget) {}

  void seek(const KeyRange& range, Direction /*direction*/) override {
    range_ = range;
    next_ = shard_.rows.lower_bound(range.begin);
  }
  bool next() override {
    budget_.spend();
    if (next_ == shard_.rows.end() || !range_.contains(next_->first)) return false;
    ++shard_.rows_read;
    // Copies, so that a view which is kept past a move goes stale, as it would on disk.
    row_ = {next_->first, next_->second};
    ++next_;
    return true;
  }
  std::string_view key() const override { return row_.key; }
  std::string_view value() const override { return row_.value; }

 private:
  MemoryShard& shard_;
  Budget& budget_;
  KeyRange range_;
  decltype(MemoryShard::rows)::const_iterator next_ = shard_.rows.end();
  IndexRow row_;
};

class MemoryReader final : public IndexReader {
 public:
  MemoryReader(MemoryShard& shard, Budget& budget) : shard_(shard), budget_(budget) {}

  std::unique_ptr<IndexCursor> cursor() override { return std::make_unique<MemoryCursor>(shard_, budget_); }
  std::optional<std::string> get(std::string_view key) override {
    ++shard_.rows_read;
    const auto found = shard_.rows.find(key);
    return found == shard_.rows.end() ? std::nullopt : std::optional(found->second);
  }
  Summary summarise(const KeyRange& range, bool with_reduction) override {
    std::vector<IndexRow> rows;
    for (auto row = shard_.rows.lower_bound(range.begin); row != shard_.rows.end() && range.contains(row->first);
         ++row) {
      rows.push_back({row->first, row->second});
    }
    return {rows.size(), with_reduction && !rows.empty() ? shard_.reducer->reduce(rows, budget_) : ""};
  }
  std::optional<Document> document(std::string_view /*id*/) override { return std::nullopt; }

 private:
  MemoryShard& shard_;
  Budget& budget_;
};

inline std::unique_ptr<SearchShard> MemoryShard::open(Budget& budget) {
  return local_search_shard(std::make_unique<MemoryReader>(*this, budget), budget);
}

}  // namespace sectional::search
