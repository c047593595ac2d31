#include "server/lifecycle/holds.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "server/commit/policies.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

/// A hold that is more changes behind than this counts as holding a tombstone, if its scope has any.
constexpr std::size_t kMostChangesSearched = 1000;

class HoldReader {
 public:
  explicit HoldReader(const Database& database)
      : tokens_(database.tokens()),
        oldest_(database.time().wall() - std::chrono::seconds(database.policies()->record.checkpoint_ttl)) {}

  /// The sequence of a local document that is a hold. CouchDB's replicator and PouchDB name it differently.
  std::optional<Sequence> sequence_in(const LocalRecord& local) const {
    if (local.written < oldest_) return std::nullopt;
    const JsonView body(local.body);
    return tokens_->parse_own(body["source_last_seq"].string_or(body["last_seq"].string_or("")));
  }

 private:
  const std::shared_ptr<const SequenceTokens> tokens_;
  const WallTime oldest_;
};

void for_each_hold(const Database& database, SnapshotKind kind, const Budget& limits,
                   const std::function<void(Hold)>& use) {
  const HoldReader reader(database);
  for (const auto layout = database.layout(); const auto& shard : layout->shards) {
    ReadSnapshot snapshot;
    auto budget = limits;
    budget.read_at(&snapshot);
    for (const auto locals = shard->snapshot(kind, budget); auto mutation = locals->next();) {
      auto& [owner, id, record] = std::get<LocalMutation>(*mutation);
      if (const auto sequence = record ? reader.sequence_in(*record) : std::nullopt)
        use({std::move(id), std::move(owner), *sequence, record->written});
    }
  }
}

bool is_behind_tombstone(const Database& database, const Hold& hold, Budget& budget) {
  const auto counters = database.counters(hold.partition, budget);
  if (counters.deleted == 0 || counters.last_sequence <= hold.sequence) return false;
  const auto changes = database.shards(hold.partition)
                           .changes({.scope = hold.partition,
                                     .after = hold.sequence,
                                     .through = counters.last_sequence,
                                     .with_bodies = false},
                                    budget);
  for (std::size_t searched = 0; changes->next() != nullptr; ++searched) {
    const auto document = changes->document();
    if (searched == kMostChangesSearched || (document && document->deleted)) return true;
  }
  return false;
}

}  // namespace

Sequence passed_by_all(const Database& database, Budget& budget) {
  auto passed = Database::kLatest;
  for_each_hold(database, SnapshotKind::shared_local_documents, budget,
                [&](const Hold& hold) { passed = std::min(passed, hold.sequence); });
  return passed;
}

Sequence passed_by_all(const Database& database, ShardReader& shard, const PartitionKey& partition) {
  auto passed = Database::kLatest;
  if (shard.counters(partition).local_bytes == 0) return passed;
  const HoldReader reader(database);
  Cursor locals(shard.reader(), Family::documents, keys::local_documents(shard.shard(), partition));
  for (locals.seek(KeyRange::all()); locals.next();)
    passed = std::min(passed, reader.sequence_in(LocalRecord::decode(locals.value())).value_or(passed));
  return passed;
}

std::vector<Hold> holds_behind(const Database& database, std::size_t limit, Budget& budget) {
  // The hold that is least far behind is on top.
  std::vector<Hold> heap;
  for_each_hold(database, SnapshotKind::local_documents, budget, [&](Hold hold) {
    const bool is_candidate = heap.size() < limit || hold.sequence < heap.front().sequence;
    if (!is_candidate || !is_behind_tombstone(database, hold, budget)) return;
    heap.push_back(std::move(hold));
    std::ranges::push_heap(heap, {}, &Hold::sequence);
    if (heap.size() <= limit) return;
    std::ranges::pop_heap(heap, {}, &Hold::sequence);
    heap.pop_back();
  });
  std::ranges::sort_heap(heap, {}, &Hold::sequence);
  return heap;
}

}  // namespace sectional
