#include "server/shard/stored_shard.hpp"

#include <algorithm>

#include "query/index/document_counts.hpp"
#include "query/index/indexed_through.hpp"
#include "query/index/stored_index.hpp"
#include "query/search/shard_search.hpp"
#include "storage/shard/shard_writer.hpp"

namespace sectional {
namespace {

std::shared_ptr<ShardStore> open_store(Engine& engine, ShardId id, bool partitioned, bool is_new) {
  auto budget = Budget::unlimited();
  const auto stored = is_new ? Counters{} : ShardReader(engine, id, budget).counters(Scope());
  auto store = std::make_shared<ShardStore>(engine, id, partitioned, stored.last_sequence);
  if (stored.last_batch > 0) store->set_has_batches();
  return store;
}

}  // namespace

StoredShard::StoredShard(Engine& engine, ShardId id, bool partitioned, Indexer& indexer, Tenant tenant, bool is_new)
    : store_(open_store(engine, id, partitioned, is_new)),
      indexer_(indexer),
      indexes_(indexer.attach(store_, tenant)) {}

std::optional<Document> StoredShard::document(std::string_view id, Budget& budget) {
  return ShardReader(*store_, budget).document(id);
}

RevisionsReply StoredShard::revisions(const RevisionsRequest& request, Budget& budget) {
  ShardReader reader(*store_, budget, Isolation::snapshot);
  return look_up_revisions(reader, request);
}

std::optional<LocalRecord> StoredShard::local_document(const Scope& owner, std::string_view id, Budget& budget) {
  return ShardReader(*store_, budget).local(owner, id);
}

std::optional<Blob> StoredShard::blob(std::string_view id, std::string_view digest, Budget& budget) {
  Reader reader(store_->engine(), budget);
  return BlobStore(reader, store_->id()).find(id, digest);
}

std::string StoredShard::chunk(const Blob& blob, std::uint64_t number, Budget& budget) {
  Reader reader(store_->engine(), budget);
  return BlobStore(reader, store_->id()).chunk(blob, number);
}

Counters StoredShard::counters(const Scope& scope, Budget& budget) {
  // A partition's counters cover its local documents, which take no sequence.
  return !scope && store_->last_sequence() == 0 ? Counters{} : ShardReader(*store_, budget).counters(scope);
}

std::uint64_t StoredShard::bytes_on_disk(Budget& budget) {
  if (store_->last_sequence() == 0) return 0;
  budget.require_blocking();
  return shard_bytes_on_disk(store_->engine(), store_->id());
}

std::vector<PartitionRow> StoredShard::partitions(const PartitionsRequest& request, Budget& budget) {
  ShardReader reader(*store_, budget, Isolation::snapshot);
  return lister_.list(reader, request);
}

RowsReply StoredShard::rows(const std::shared_ptr<const RowsRequest>& request, Budget& budget) {
  return read_rows(store_, request, budget);
}

GroupsReply StoredShard::groups(const std::shared_ptr<const GroupsRequest>& request, Budget& budget) {
  return read_groups(store_, request, budget);
}

std::unique_ptr<search::SearchShard> StoredShard::open_search(const OpenSearchRequest& request, Budget& budget) {
  auto index = std::make_unique<StoredIndex>(store_, request.index, request.scope, request.min_sequence, budget);
  return search::local_search_shard(std::move(index), budget);
}

std::unique_ptr<RowStream> StoredShard::changes(const ChangesRequest& request, Budget& budget) {
  return read_changes(store_, request, budget);
}

void StoredShard::await_index(IndexId index, Sequence sequence, const std::shared_ptr<IndexCallback>& callback) {
  indexer_.wait(indexes_, index, sequence, callback);
}

IndexStatus StoredShard::index_status(IndexId index, Budget& budget) {
  if (store_->last_sequence() == 0) return {};
  ShardReader reader(*store_, budget, Isolation::snapshot);
  IndexStatus status{IndexState::read(reader, index).value_or(IndexState{}), indexer_.activity(*indexes_, index)};
  const auto shard = reader.counters(Scope());
  const auto documents = shard.documents + shard.deleted;
  const auto& state = status.state;
  if (state.has_reached(shard.last_sequence)) return status;
  const bool built = state.phase == IndexState::Phase::following;
  // The first build includes the changes that were made during it.
  status.stale_at = built && state.consistent_at > 0 ? indexed_through(reader, state, Scope(), shard.last_sequence) : 0;
  status.backlog = built ? std::min(documents, shard.last_sequence - state.checkpoint)
                         : documents - std::min(documents, state.documents_read);
  if (status.stale_at == 0) status.unbuilt_documents = state.documents_read + status.backlog;
  return status;
}

std::unique_ptr<MutationStream> StoredShard::snapshot(HashRange range, SnapshotKind kind, Budget& budget) {
  return read_snapshot(store_, range, kind, budget);
}

void StoredShard::fill_from_snapshot(std::vector<Mutation> mutations) {
  Batch batch(store_->engine());
  ShardWriter writer(*store_, batch);
  for (auto& mutation : mutations) writer.apply(std::move(mutation));
  const auto last = writer.finish();
  batch.commit(Durability::logged);
  store_->set_last_sequence(last);
  // A count delta is keyed by the last sequence, which the next part of a snapshot need not raise, so fold it in now.
  fold_document_counts(*store_);
}

void StoredShard::compact(const ApplyAndWait& apply, Compaction kind, std::atomic<bool>& cancelled) {
  compact_shard(apply, *store_, indexer_.oldest_checkpoint(*indexes_), kind, cancelled);
}

void StoredShard::drop(std::function<void()> reclaim) {
  store_->on_release(std::move(reclaim));
  indexer_.detach(*indexes_);
}

}  // namespace sectional
