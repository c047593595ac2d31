#include "query/index/accumulator.hpp"

#include <utility>

namespace sectional {
namespace {

constexpr std::size_t kMostItems = 128;
constexpr std::size_t kMostRowBytes = 1 << 20;

}  // namespace

void Accumulator::add_row(std::string_view key, std::string_view value) {
  ++count_;
  if (!reduces()) return;
  rows_.push_back({std::string(key), std::string(value)});
  row_bytes_ += value.size();
  if (rows_.size() == kMostItems || row_bytes_ >= kMostRowBytes) reduce_rows();
}

void Accumulator::add(std::uint64_t count, std::string_view reduction) {
  count_ += count;
  if (reduces() && count > 0) add_partial(std::string(reduction));
}

void Accumulator::reduce_rows() {
  add_partial(reducer_->reduce(rows_, budget_));
  rows_.clear();
  row_bytes_ = 0;
}

void Accumulator::add_partial(std::string partial) {
  if (partials_.size() == kMostItems) partials_ = {reducer_->rereduce(partials_, budget_)};
  partials_.push_back(std::move(partial));
}

Summary Accumulator::take() {
  if (!rows_.empty()) reduce_rows();
  Summary summary{std::exchange(count_, 0), {}};
  if (partials_.size() == 1) summary.reduction = std::move(partials_.front());
  if (partials_.size() > 1) summary.reduction = reducer_->rereduce(partials_, budget_);
  partials_.clear();
  return summary;
}

}  // namespace sectional
