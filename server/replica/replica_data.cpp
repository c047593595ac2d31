#include "server/replica/replica_data.hpp"

#include <deque>

namespace sectional::cluster {
namespace {

constexpr unsigned kMutationIndexBits = 24;
constexpr std::size_t kBytesReadAtOnce = 1 << 20;

class EntryLog final : public LogStream {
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
    : StoredShard(database->context.engine, id, database->partitioned, database->context.indexer, database->tenant(),
                  is_new),
      database_(std::move(database)),
      range_(range) {}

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

Applied ReplicaData::applied(Budget& budget) const {
  Reader reader(store_->engine(), budget);
  return Applied::read(reader, store_->id());
}

std::unique_ptr<LogStream> ReplicaData::log(std::uint64_t after, Budget& budget) {
  return std::make_unique<EntryLog>(store_, after, budget);
}

std::uint64_t ReplicaData::log_end(Budget& budget) {
  return ((applied(budget).id.position + 1) << kMutationIndexBits) - 1;
}

}  // namespace sectional::cluster
