#include "server/local_shard.hpp"

#include <algorithm>

#include "query/index/document_counts.hpp"
#include "query/index/stored_index.hpp"
#include "query/search/shard_search.hpp"
#include "server/applying.hpp"
#include "server/shard_compaction.hpp"
#include "storage/shard_writer.hpp"

namespace sectional {
namespace {

class LocalShard final : public Shard {
 public:
  LocalShard(WriteTarget target, ShardWorkers& workers, Indexer& indexer)
      : store_(target.store),
        target_(std::make_shared<WriteTarget>(std::move(target))),
        workers_(workers),
        indexer_(indexer) {}

  void write(WriteRequest request, WriteCallback done) override {
    workers_.submit(target_, std::move(request), std::move(done));
  }

  void apply(std::vector<Mutation> mutations, ApplyCallback done) override {
    workers_.submit(target_, std::move(mutations), std::move(done));
  }

  void compact(Compaction kind, std::atomic<bool>& cancelled) override {
    compact_shard(*this, *store_, indexer_.oldest_checkpoint(*target_->indexes), kind, cancelled);
  }

  std::optional<Document> document(std::string_view id, Budget& budget) override {
    return ShardReader(*store_, budget).document(id);
  }

  RevisionsReply revisions(const RevisionsRequest& request, Budget& budget) override {
    ShardReader reader(*store_, budget, Isolation::snapshot);
    return look_up_revisions(reader, request);
  }

  std::optional<LocalRecord> local_document(const Scope& owner, std::string_view id, Budget& budget) override {
    return ShardReader(*store_, budget).local(owner, id);
  }

  std::optional<Blob> blob(std::string_view id, std::string_view digest, Budget& budget) override {
    Reader reader(store_->engine(), budget);
    return BlobStore(reader, store_->id()).find(id, digest);
  }

  std::string chunk(const Blob& blob, std::uint64_t number, Budget& budget) override {
    Reader reader(store_->engine(), budget);
    return BlobStore(reader, store_->id()).chunk(blob, number);
  }

  Counters counters(const Scope& scope, Budget& budget) override {
    return store_->last_sequence() == 0 ? Counters{} : ShardReader(*store_, budget).counters(scope);
  }

  std::uint64_t bytes_on_disk(Budget& budget) override {
    if (store_->last_sequence() == 0) return 0;
    budget.require_blocking();
    return shard_bytes_on_disk(store_->engine(), store_->id());
  }

  std::vector<PartitionRow> partitions(const PartitionsRequest& request, Budget& budget) override {
    ShardReader reader(*store_, budget, Isolation::snapshot);
    return lister_.list(reader, request);
  }

  bool has_batches() const override { return store_->has_batches(); }

  RowsReply rows(const std::shared_ptr<const RowsRequest>& request, Budget& budget) override {
    return read_rows(store_, request, budget);
  }

  GroupsReply groups(const std::shared_ptr<const GroupsRequest>& request, Budget& budget) override {
    return read_groups(store_, request, budget);
  }

  std::unique_ptr<search::SearchShard> open_search(const OpenSearchRequest& request, Budget& budget) override {
    auto index = std::make_unique<StoredIndex>(store_, request.index, request.scope, request.fresh_to, budget);
    return search::local_search_shard(std::move(index), budget);
  }

  std::unique_ptr<RowStream> changes(const ChangesRequest& request, Budget& budget) override {
    return read_changes(store_, request, budget);
  }

  void define_indexes(const IndexDefinitions& definitions) override { indexer_.define(target_->indexes, definitions); }

  void await_index(IndexId index, Sequence sequence, const std::shared_ptr<IndexCallback>& callback) override {
    indexer_.wait(target_->indexes, index, sequence, callback);
  }

  IndexStatus index_status(IndexId index, Budget& budget) override {
    if (store_->last_sequence() == 0) return {};
    ShardReader reader(*store_, budget, Isolation::snapshot);
    IndexStatus status{IndexState::read(reader, index).value_or(IndexState{}),
                       indexer_.activity(*target_->indexes, index)};
    const auto shard = reader.counters(Scope());
    const auto documents = shard.documents + shard.deleted;
    const auto& state = status.state;
    if (state.has_reached(shard.last_sequence)) return status;
    const bool built = state.phase == IndexState::Phase::following;
    status.stale_at = built ? state.checkpoint : 0;
    status.backlog = built ? std::min(documents, shard.last_sequence - state.checkpoint)
                           : documents - std::min(documents, state.documents_read);
    return status;
  }

  std::unique_ptr<MutationStream> snapshot(HashRange range, SnapshotKind kind, Budget& budget) override {
    return read_snapshot(store_, range, kind, budget);
  }

  std::unique_ptr<LogStream> log(std::uint64_t after, Budget& budget) override {
    return read_log(store_, after, budget);
  }

  std::uint64_t start_log() override {
    target_->store->keep_log(true);
    return store_->log_end();
  }

  void end_log() override {
    target_->store->keep_log(false);
    apply_and_wait(*this, {});
    erase_log(*store_);
  }

  void fill(std::vector<Mutation> mutations) override {
    Batch batch(store_->engine());
    ShardWriter writer(*target_->store, batch);
    for (auto& mutation : mutations) writer.apply(std::move(mutation));
    const auto last = writer.finish();
    batch.commit(Durability::logged);
    target_->store->set_last_sequence(last);
    // A tally is stored under the last sequence, which the next part of a snapshot need not raise.
    fold_document_counts(*store_);
  }

  void drop(std::function<void()> reclaim) override {
    target_->store->on_release(std::move(reclaim));
    indexer_.detach(*target_->indexes);
  }

 private:
  const std::shared_ptr<const ShardStore> store_;
  const std::shared_ptr<const WriteTarget> target_;
  ShardWorkers& workers_;
  Indexer& indexer_;
  PartitionLister lister_;
};

}  // namespace

std::unique_ptr<Shard> open_local_shard(WriteTarget target, Tenant tenant, ShardWorkers& workers, Indexer& indexer,
                                        bool is_new) {
  if (!is_new) {
    erase_unfinished_uploads(*target.store);
    erase_log(*target.store);
  }
  target.indexes = indexer.attach(target.store, tenant);
  return std::make_unique<LocalShard>(std::move(target), workers, indexer);
}

}  // namespace sectional
