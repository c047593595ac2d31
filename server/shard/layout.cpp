#include "server/shard/layout.hpp"

#include <algorithm>

#include "query/search/merged_search.hpp"
#include "server/shard/merge.hpp"

namespace sectional {

std::size_t Layout::number_of(std::uint32_t hash) const {
  const auto found = std::ranges::lower_bound(places, hash, {}, [](const auto& place) { return place.range.last; });
  return static_cast<std::size_t>(found - places.begin());
}

std::optional<std::size_t> Layout::find(HashRange range) const {
  const auto number = number_of(range.first);
  return number < places.size() && places[number].range == range ? std::optional(number) : std::nullopt;
}

Layout Layout::overlapping(const Layout& other) const {
  Layout found;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto number = other.number_of(places[i].range.first);
    if (number == other.places.size() || !other.places[number].range.overlaps(places[i].range)) continue;
    found.places.push_back(places[i]);
    found.shards.push_back(shards[i]);
  }
  return found;
}

ShardSpan::ShardSpan(std::shared_ptr<const Layout> layout, const Scope& scope)
    : layout_(std::move(layout)), shards_(layout_->shards) {
  if (scope) {
    shards_ = {&layout_->shard_of(routing_hash(scope->text())), 1};
  } else if (layout_->whole) {
    shards_ = {&layout_->whole, 1};
  }
}

Counters ShardSpan::counters(const Scope& scope, Budget& budget) const {
  Counters sum;
  for (const auto& shard : shards_) sum += shard->counters(scope, budget);
  return sum;
}

std::uint64_t ShardSpan::bytes_on_disk(Budget& budget) const {
  std::uint64_t sum = 0;
  for (const auto& shard : shards_) sum += shard->bytes_on_disk(budget);
  return sum;
}

IndexStatus ShardSpan::index_status(IndexId index, Budget& budget) const {
  IndexStatus sum;
  for (const auto& shard : shards_) sum += shard->index_status(index, budget);
  return sum;
}

IndexFailures ShardSpan::index_failures(IndexId index, Budget& budget) const {
  IndexFailures sum;
  for (const auto& shard : shards_) sum += shard->index_failures(index, budget);
  return sum;
}

std::vector<PartitionRow> ShardSpan::partitions(PartitionsRequest request, Budget& budget) const {
  std::vector<PartitionRow> first;
  for (const auto& shard : shards_) {
    std::ranges::move(shard->partitions(request, budget), std::back_inserter(first));
    keep_first(first, request.order, request.limit);
    if (request.order == PartitionOrder::key && !first.empty() && first.size() == request.limit) {
      request.keys.end = first.back().key;
    }
  }
  return first;
}

RowsReply ShardSpan::rows(RowsRequest request, Budget& budget) const {
  request.scan.documents_wanted /= size();
  const auto shared = std::make_shared<const RowsRequest>(std::move(request));
  std::vector<RowsReply> replies;
  for (const auto& shard : shards_) replies.push_back(shard->rows(shared, budget));
  return merge_replies(std::move(replies), shared->scan.direction);
}

GroupsReply ShardSpan::groups(GroupsRequest request, Budget& budget) const {
  const auto shared = std::make_shared<const GroupsRequest>(std::move(request));
  std::vector<GroupsReply> replies;
  for (const auto& shard : shards_) replies.push_back(shard->groups(shared, budget));
  return merge_replies(std::move(replies), shared->scan, budget);
}

std::unique_ptr<RowStream> ShardSpan::changes(const ChangesRequest& request, Budget& budget) const {
  std::vector<std::unique_ptr<RowStream>> streams;
  for (const auto& shard : shards_) streams.push_back(shard->changes(request, budget));
  return merge_rows(std::move(streams), request.direction);
}

std::unique_ptr<search::SearchShard> ShardSpan::open_search(const OpenSearchRequest& request, bool partitioned,
                                                            Budget& budget) const {
  if (size() == 1) return shards_.front()->open_search(request, budget);
  std::vector<search::SearchPart> parts;
  for (std::size_t i = 0; i < size(); ++i) {
    parts.push_back({shards_[i]->open_search(request, budget), {layout_->places[i].range}});
  }
  return search::merge_searches(std::move(parts), partitioned, budget);
}

void ShardSpan::hurry_index(IndexId index, Sequence sequence) const {
  const auto nobody = std::make_shared<IndexCallback>([](const std::optional<Error>& /*error*/) {});
  for (const auto& shard : shards_) shard->await_index(index, sequence, nobody);
}

}  // namespace sectional
