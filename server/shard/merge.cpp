#include "server/shard/merge.hpp"

#include <algorithm>

#include "query/index/accumulator.hpp"
#include "server/shard/shard.hpp"

namespace sectional {
namespace {

/// The current item of each stream, ordered by range and position.
template <class Stream, class Item>
class Heads {
 public:
  Heads(std::vector<std::unique_ptr<Stream>> streams, Direction direction)
      : streams_(std::move(streams)), later_{direction} {
    for (const auto& stream : streams_) push(*stream);
  }

  /// The first item, or null if all streams have ended.
  const Item* item() const { return heap_.empty() ? nullptr : heap_.front().item; }
  Stream& stream() const { return *heap_.front().stream; }

  void advance() {
    auto& first = stream();
    std::ranges::pop_heap(heap_, later_);
    heap_.pop_back();
    push(first);
  }

 private:
  struct Head {
    Stream* stream;
    const Item* item;
  };

  struct Later {
    Direction direction;
    bool operator()(const Head& a, const Head& b) const {
      if (a.item->range != b.item->range) return a.item->range > b.item->range;
      return direction == Direction::ascending ? a.item->position > b.item->position
                                               : a.item->position < b.item->position;
    }
  };

  void push(Stream& from) {
    const auto* next = from.next();
    if (next == nullptr) return;
    heap_.push_back({&from, next});
    std::ranges::push_heap(heap_, later_);
  }

  std::vector<std::unique_ptr<Stream>> streams_;
  Later later_;
  std::vector<Head> heap_;
};

class MergedRows final : public RowStream {
 public:
  MergedRows(std::vector<std::unique_ptr<RowStream>> streams, Direction direction)
      : heads_(std::move(streams), direction) {}

  const Row* next() override {
    if (on_row_) heads_.advance();
    on_row_ = heads_.item() != nullptr;
    return heads_.item();
  }

  std::optional<Document> document() override { return heads_.stream().document(); }
  std::optional<std::string_view> body() override { return heads_.stream().body(); }
  const Screening* screening() const override { return heads_.stream().screening(); }

 private:
  Heads<RowStream, Row> heads_;
  bool on_row_ = false;
};

class MergedGroups final : public GroupStream {
 public:
  MergedGroups(std::vector<std::unique_ptr<GroupStream>> streams, const Scan& scan, Budget& budget)
      : index_(scan.index), heads_(std::move(streams), scan.direction), sum_(index_->reducer(), budget) {}

  const Group* next() override {
    const auto* part = heads_.item();
    if (part == nullptr) return nullptr;
    group_ = {part->range, part->position, part->key};
    for (; part != nullptr && part->range == group_.range && part->position == group_.position; part = heads_.item()) {
      sum_.add(part->summary.count, part->summary.reduction);
      heads_.advance();
    }
    group_.summary = sum_.take();
    return &group_;
  }

 private:
  std::shared_ptr<const IndexDefinition> index_;
  Heads<GroupStream, Group> heads_;
  Accumulator sum_;
  Group group_;
};

}  // namespace

std::unique_ptr<RowStream> merge_rows(std::vector<std::unique_ptr<RowStream>> streams, Direction direction) {
  if (streams.size() == 1) return std::move(streams.front());
  return std::make_unique<MergedRows>(std::move(streams), direction);
}

RowsReply merge_replies(std::vector<RowsReply> replies, Direction direction) {
  if (replies.size() == 1) return std::move(replies.front());
  RowsReply merged;
  std::vector<std::unique_ptr<RowStream>> streams;
  for (auto& reply : replies) {
    merged.total += reply.total;
    merged.offset += reply.offset;
    keep_oldest(merged.stale_at, reply.stale_at);
    streams.push_back(std::move(reply.rows));
  }
  merged.rows = merge_rows(std::move(streams), direction);
  return merged;
}

GroupsReply merge_replies(std::vector<GroupsReply> replies, const Scan& scan, Budget& budget) {
  if (replies.size() == 1) return std::move(replies.front());
  GroupsReply merged;
  std::vector<std::unique_ptr<GroupStream>> streams;
  for (auto& reply : replies) {
    keep_oldest(merged.stale_at, reply.stale_at);
    streams.push_back(std::move(reply.groups));
  }
  merged.groups = std::make_unique<MergedGroups>(std::move(streams), scan, budget);
  return merged;
}

}  // namespace sectional
