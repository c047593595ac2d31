#include "server/reshard/shard_copier.hpp"

#include <algorithm>
#include <queue>

#include "server/shard/pending_applies.hpp"

namespace sectional {
namespace {

constexpr std::size_t kSnapshotStepBytes = 8 << 20;
/// The log's mutations queue with users' writes, so they come in smaller steps.
constexpr std::size_t kLogStepBytes = 4 << 20;

}  // namespace

struct ShardCopier::Source {
  std::shared_ptr<Shard> shard;
  /// The log position of the last mutation that has been copied.
  std::uint64_t position;
};

/// The next mutation of a source's log.
class ShardCopier::LogHead {
 public:
  LogHead(Source& source, Budget& budget)
      : source_(&source), log_(source.shard->log(source.position, budget)), next_(log_->next()) {}

  /// The next mutation's sequence. It is 0 if that takes none and so may go at once, and the maximum at the log's end.
  Sequence sequence() const { return next_ ? sequence_of(*next_) : std::numeric_limits<Sequence>::max(); }

  Mutation take() {
    source_->position = log_->position();
    auto mutation = std::exchange(next_, log_->next()).value();
    // A later mutation of the source's commit may reuse the purged leaf's attachments without carrying them, so they
    // are left for a later sweep.
    if (auto* purge = std::get_if<PurgeMutation>(&mutation)) purge->sweeps_later = true;
    if (auto* erasure = std::get_if<EraseDocument>(&mutation)) erasure->sweeps_later = true;
    return mutation;
  }

 private:
  Source* source_;
  std::unique_ptr<MutationStream> log_;
  std::optional<Mutation> next_;
};

ShardCopier::ShardCopier(const Database& database, const NewShards& targets)
    : database_(database), targets_(targets), routed_(targets.layout().shards.size()) {
  snapshot_.is_needed = true;
  snapshot_budget_.read_at(&snapshot_);
  const auto from = database.layout()->overlapping(targets.layout());
  const auto pause = targets.pause_writes();
  // The nodes of a cluster draw sequences independently. This moves them all past the highest that the snapshot will
  // have, or a slower node's next writes would land below what the new shards' indexes have already followed.
  auto budget = Budget::unlimited();
  copied_through_ = database.settled(budget);
  // This first read fixes the `ReadSnapshot` that all sources share.
  steps_.emplace(from.shards.front()->snapshot(SnapshotKind::replica, snapshot_budget_));
  for (const auto& shard : from.shards) {
    const auto counters = shard->counters(Scope(), snapshot_budget_);
    documents_ += counters.documents + counters.deleted;
  }
  for (const auto& shard : from.shards) sources_.push_back({shard, shard->log_end(budget)});
}

ShardCopier::~ShardCopier() = default;

void ShardCopier::route(Mutation mutation) {
  routed_bytes_ += bytes_of(mutation);
  // Nothing says which hashes a shard's erased documents had, so every new shard may be theirs.
  if (const auto* past = std::get_if<CountPurges>(&mutation);
      past != nullptr && !past->partition && past->erased_through > 0) {
    for (auto& routed : routed_) routed.emplace_back(CountPurges{.erased_through = past->erased_through});
  }
  routed_[targets_.layout().number_of(routing_hash_of(mutation, database_.partitioned()))].push_back(
      std::move(mutation));
}

void ShardCopier::flush_snapshot() {
  for (std::size_t i = 0; i < routed_.size(); ++i) {
    if (!routed_[i].empty()) targets_.fill(i, std::exchange(routed_[i], {}));
  }
  routed_bytes_ = 0;
}

void ShardCopier::flush_log() {
  PendingApplies applying;
  for (std::size_t i = 0; i < routed_.size(); ++i) {
    if (!routed_[i].empty()) targets_.apply(i, std::exchange(routed_[i], {}), applying.callback());
  }
  routed_bytes_ = 0;
  applying.wait();
}

bool ShardCopier::copy_some() {
  auto step = steps_->next(kSnapshotStepBytes);
  for (auto& mutation : step.mutations) route(std::move(mutation));
  flush_snapshot();
  copied_ += step.documents;
  if (!steps_->is_done()) return true;
  steps_.reset();
  if (++next_source_ == sources_.size()) {
    snapshot_ = {};
    return false;
  }
  steps_.emplace(sources_[next_source_].shard->snapshot(SnapshotKind::replica, snapshot_budget_));
  return true;
}

// An index follows its shard's sequences upward, so the sources' logs are merged into one order.
bool ShardCopier::catch_up(Deadline deadline) {
  auto budget = Budget::unlimited();
  const auto through = database_.settled(budget);
  std::vector<LogHead> heads;
  heads.reserve(sources_.size());
  const auto is_later = [](const LogHead* a, const LogHead* b) { return a->sequence() > b->sequence(); };
  std::priority_queue<LogHead*, std::vector<LogHead*>, decltype(is_later)> order;
  for (auto& source : sources_) order.push(&heads.emplace_back(source, budget));

  while (order.top()->sequence() <= through) {
    auto* head = order.top();
    order.pop();
    if (const auto sequence = head->sequence(); sequence != 0 && std::exchange(copied_through_, sequence) >= sequence) {
      throw Error::unavailable("A write came out of order, and the new shards' indexes would miss it.");
    }
    route(head->take());
    order.push(head);
    if (routed_bytes_ < kLogStepBytes) continue;
    flush_log();
    if (database_.time().now() >= deadline) return false;
  }
  flush_log();
  return true;
}

}  // namespace sectional
