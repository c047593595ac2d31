#include "server/replica/replica_data.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "query/index/document_counts.hpp"
#include "query/index/index_step.hpp"
#include "query/index/indexed_through.hpp"
#include "query/index/stored_index.hpp"
#include "query/mango/index/unique_index.hpp"
#include "query/search/shard_search.hpp"
#include "server/shard/merge.hpp"
#include "server/shard/reclaimer.hpp"
#include "storage/shard/keys.hpp"
#include "storage/shard/shard_writer.hpp"

namespace sectional::cluster {
namespace {

constexpr std::chrono::seconds kLongestIndexWait{2};
constexpr unsigned kMutationIndexBits = 24;
constexpr std::size_t kBytesReadAtOnce = 1 << 20;

std::shared_ptr<ShardStore> open_store(Engine& engine, ShardId id, bool partitioned, bool is_new) {
  auto budget = Budget::unlimited();
  const auto stored = is_new ? Counters{} : ShardReader(engine, id, budget).counters(Scope());
  auto store = std::make_shared<ShardStore>(engine, id, partitioned, stored.last_sequence);
  if (stored.last_batch > 0) store->set_has_batches();
  return store;
}

class EntryLog final : public MutationStream {
 public:
  EntryLog(std::shared_ptr<const ShardStore> store, std::uint64_t after, Budget& budget)
      : store_(std::move(store)),
        reader_(store_->engine(), budget),
        position_(after),
        next_entry_((after + 1) >> kMutationIndexBits),
        last_entry_(Applied::read(reader_, store_->id()).id.position) {}

  std::optional<Mutation> next() override {
    while (ready_.empty() && next_entry_ <= last_entry_) read_some();
    if (ready_.empty()) return std::nullopt;
    auto [position, mutation] = std::move(ready_.front());
    ready_.pop_front();
    position_ = position;
    return std::move(mutation);
  }

  std::uint64_t position() const override { return position_; }

 private:
  void read_some() {
    const auto first = next_entry_;
    std::size_t bytes = 0;
    read_entries(reader_, store_->id(), first, [&](const Entry& entry) {
      if (entry.id.position != next_entry_) return false;
      if (entry.payload) bytes += take(entry);
      return ++next_entry_ <= last_entry_ && bytes < kBytesReadAtOnce;
    });
    if (next_entry_ == first) throw Error::unavailable("A shard no longer has the log that resharding needs.");
  }

  std::size_t take(const Entry& entry) {
    auto position = entry.id.position << kMutationIndexBits;
    for (auto fields = decode_payload(*entry.payload); auto& mutation : fields.mutations) {
      // What a sweep erases depends on the batch that it is in, so a new shard sweeps for itself.
      const bool sweeps =
          std::holds_alternative<SweepDocument>(mutation) || std::holds_alternative<DiscardHistory>(mutation);
      if (position > position_ && !sweeps) ready_.emplace_back(position, std::move(mutation));
      ++position;
    }
    return entry.payload->size();
  }

  const std::shared_ptr<const ShardStore> store_;
  Reader reader_;
  std::uint64_t position_;
  Position next_entry_;
  const Position last_entry_;
  std::deque<std::pair<std::uint64_t, Mutation>> ready_;
};

}  // namespace

ReplicaData::ReplicaData(std::shared_ptr<const SharedDatabase> database, ShardId id, HashRange range, bool is_new)
    : database_(std::move(database)),
      range_(range),
      store_(open_store(database_->context.engine, id, database_->partitioned, is_new)),
      indexer_(database_->context.indexer),
      indexes_(indexer_.attach(store_, database_->tenant())) {
  store_->on_own_local_write([weak = std::weak_ptr(database_)] {
    if (const auto shared = weak.lock()) shared->expect_consumers();
  });
  store_->track_indexes([&indexer = indexer_, indexes = std::weak_ptr(indexes_)] {
    const auto attached = indexes.lock();
    return attached ? indexer.oldest_checkpoint(*attached) : 0;
  });
}

void ReplicaData::set_partial(bool is_partial) {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_partial_, is_partial) == is_partial) return;
    is_indexed_ = false;
  }
  follow_definitions();
}

void ReplicaData::follow_definitions() {
  const std::lock_guard lock(mutex_);
  const auto definitions = database_->definitions();
  if (is_partial_ || !definitions) return;
  indexer_.define(indexes_, *definitions);
  is_indexed_ = true;
  // A commit just before `is_indexed_` was set has not notified the indexer.
  if (store_->last_sequence() > 0) notify_indexer();
}

void ReplicaData::notify_indexer() {
  if (is_indexed_) indexer_.notify(indexes_);
}

void ReplicaData::fill_from_snapshot(std::vector<Mutation> mutations) {
  Batch batch(store_->engine());
  ShardWriter writer(*store_, batch);
  for (auto& mutation : mutations) writer.apply(std::move(mutation));
  const auto last = writer.finish();
  batch.commit(Durability::logged);
  store_->set_last_sequence(last);
  // A count delta is keyed by the last sequence, which the next part of a snapshot need not raise, so fold it in now.
  fold_document_counts(*store_);
}

void ReplicaData::compact(const ApplyAndWait& apply, Compaction kind, std::atomic<bool>& cancelled) {
  compact_shard(apply, *store_, kind, cancelled);
}

bool ReplicaData::clear_indexes_of_erased(const std::function<void()>& check) {
  const auto definitions = database_->definitions();
  if (!definitions || !is_indexed_) return false;
  const auto last = store_->last_sequence();
  std::set<IndexId> defined;
  for (const auto& index : *definitions) {
    if (!defined.insert(index->id()).second) continue;
    // An index whose function fails cannot follow the changes, so it starts anew.
    const bool fails = wait_for_index({this}, index->id(), last, check).has_value();
    indexer_.while_paused(indexes_, index->id(),
                          [&] { fails ? erase_index(*store_, index->id()) : renew_index_separators(*store_, *index); });
  }
  indexer_.while_paused(indexes_, keys::kDocumentCounts, [this] {
    fold_document_counts(*store_);
    renew_count_separators(*store_);
  });
  auto budget = Budget::unlimited();
  ShardReader reader(*store_, budget);
  if (!std::ranges::all_of(stored_indexes(reader), [&](IndexId index) { return defined.contains(index); }))
    return false;
  // Every index has either seen these purges or will start after them.
  forget_purges(*store_, last);
  return true;
}

void ReplicaData::discard() {
  store_->on_release([&reclaimer = database_->context.reclaimer, id = store_->id()] { reclaimer.erase(id); });
  stop_indexing();
}

std::optional<Document> ReplicaData::read_winner(std::string_view id, LargeBodies large, Budget& budget) {
  return ShardReader(*store_, budget).document(id, large);
}

RevisionsReply ReplicaData::revisions(const RevisionsRequest& request, Budget& budget) {
  ShardReader reader(*store_, budget, Isolation::snapshot);
  return look_up_revisions(reader, request);
}

std::optional<LocalRecord> ReplicaData::local_document(const Scope& owner, std::string_view id, Budget& budget) {
  return ShardReader(*store_, budget).local(owner, id);
}

std::optional<Blob> ReplicaData::blob(std::string_view id, std::string_view digest, Budget& budget) {
  Reader reader(store_->engine(), budget);
  return BlobStore(reader, store_->id()).find(id, digest);
}

std::string ReplicaData::chunk(const Blob& blob, std::uint64_t number, Budget& budget) {
  Reader reader(store_->engine(), budget);
  return BlobStore(reader, store_->id()).chunk(blob, number);
}

Counters ReplicaData::counters(const Scope& scope, Budget& budget) {
  // A partition's counters cover its local documents, which take no sequence.
  return !scope && store_->last_sequence() == 0 ? Counters{} : ShardReader(*store_, budget).counters(scope);
}

std::uint64_t ReplicaData::bytes_on_disk(Budget& budget) {
  if (store_->last_sequence() == 0) return 0;
  budget.require_blocking();
  return shard_bytes_on_disk(store_->engine(), store_->id());
}

std::vector<PartitionRow> ReplicaData::partitions(const PartitionsRequest& request, Budget& budget) {
  ShardReader reader(*store_, budget, Isolation::snapshot);
  return lister_.list(reader, request);
}

RowsReply ReplicaData::rows(const std::shared_ptr<const RowsRequest>& request, Budget& budget) {
  return read_rows(store_, request, budget);
}

GroupsReply ReplicaData::groups(const std::shared_ptr<const GroupsRequest>& request, Budget& budget) {
  return read_groups(store_, request, budget);
}

std::unique_ptr<search::SearchShard> ReplicaData::open_search(const OpenSearchRequest& request, Budget& budget) {
  auto index = std::make_unique<StoredIndex>(store_, request.index, request.scope, request.min_sequence, budget);
  return search::local_search_shard(std::move(index), budget);
}

std::unique_ptr<RowStream> ReplicaData::changes(const ChangesRequest& request, Budget& budget) {
  if (request.hashes && !request.hashes->overlaps(range_)) return merge_rows({}, request.direction);
  return read_changes(store_, request, budget);
}

void ReplicaData::await_index(IndexId index, Sequence sequence, const std::shared_ptr<IndexCallback>& callback) {
  indexer_.wait(indexes_, index, sequence, callback);
}

IndexStatus ReplicaData::index_status(IndexId index, Budget& budget) {
  if (store_->last_sequence() == 0) return {};
  ShardReader reader(*store_, budget, Isolation::snapshot);
  IndexStatus status{IndexState::read(reader, index).value_or(IndexState{}), indexer_.activity(*indexes_, index)};
  const auto shard = reader.counters(Scope());
  const auto& state = status.state;
  if (state.has_reached(shard.last_sequence)) return status;
  const bool built = state.phase == IndexState::Phase::following;
  // The first build includes the changes that were made during it.
  status.stale_at = built && state.consistent_at > 0 ? indexed_through(reader, state, Scope(), shard.last_sequence) : 0;
  status.backlog = built ? std::min(shard.documents + shard.deleted, shard.last_sequence - state.checkpoint)
                         : shard.documents - std::min(shard.documents, state.documents_read);
  if (status.stale_at == 0) status.unbuilt_documents = state.documents_read + status.backlog;
  return status;
}

IndexFailures ReplicaData::index_failures(IndexId index, Budget& budget) {
  ShardReader reader(*store_, budget, Isolation::snapshot);
  return IndexFailures::read(reader, index);
}

std::string ReplicaData::duplicates(const std::string& source, Budget& budget) {
  budget.require_blocking();
  const auto index = mango::parse_json_index(JsonView(source), true);
  const auto last = store_->last_sequence();
  const auto& time = database_->context.time;
  const auto check = [&, end = time.now() + kLongestIndexWait] {
    budget.check();
    if (time.now() > end) throw IndexBehind{index->id()};
  };
  if (const auto failure = wait_for_index({this}, index->id(), last, check)) throw *failure;
  ShardReader reader(*store_, budget, Isolation::snapshot);
  if (!IndexState::read(reader, index->id()).value_or(IndexState{}).has_reached(last)) throw IndexBehind{index->id()};
  return mango::describe_duplicates(reader, *index);
}

std::unique_ptr<MutationStream> ReplicaData::snapshot(SnapshotKind kind, Budget& budget) {
  return read_snapshot(store_, range_, kind, budget);
}

Applied ReplicaData::applied(Budget& budget) const {
  Reader reader(store_->engine(), budget);
  return Applied::read(reader, store_->id());
}

std::unique_ptr<MutationStream> ReplicaData::log(std::uint64_t after, Budget& budget) {
  return std::make_unique<EntryLog>(store_, after, budget);
}

std::uint64_t ReplicaData::log_end(Budget& budget) {
  return ((applied(budget).id.position + 1) << kMutationIndexBits) - 1;
}

}  // namespace sectional::cluster
