#include "server/lifecycle/tombstone_remover.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "server/lifecycle/holds.hpp"
#include "server/lifecycle/own_edits.hpp"
#include "server/replica/hosted_replica.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

constexpr Clock::duration kShortestInterval = std::chrono::seconds(1);
constexpr std::chrono::milliseconds kLongestInterval = std::chrono::minutes(10);
/// A tombstone must go within a tenth of its time to live, so the turns come twice as often.
constexpr int kTurnsInTimeToLive = 20;
constexpr std::chrono::milliseconds kLongestTurn{500};
/// How long the other nodes may take to send their checkpoints.
constexpr std::chrono::minutes kLongestHoldSearch{1};
constexpr std::size_t kMostHeldInStep = 16 * kOwnEditsInBatch;

}  // namespace

/// One database's turn: a batch of each shard after another, until all are done or the time is up.
class TombstoneRemover::Turn {
 public:
  Turn(const Database& database, std::chrono::seconds time_to_live)
      : database_(database), old_before_(keys::time(database.time().wall() - time_to_live)) {}

  /// Returns whether every pass has ended.
  bool run(std::map<ShardId, Pass>& passes, const std::stop_token& stop) {
    auto left = led_replicas(database_);
    auto known = std::exchange(passes, {});
    for (const auto& shard : left) passes.insert(known.extract(shard->store().id()));
    // The time counts from the first batches on, since the search for holds may take long.
    for (std::optional<Deadline> end; !left.empty() && !stop.stop_requested();) {
      std::erase_if(left, [&](const auto& shard) { return !step(shard->store(), passes[shard->store().id()]); });
      const auto now = database_.time().now();
      if (now >= end.value_or(Deadline::max())) break;
      end = end.value_or(now + kLongestTurn);
    }
    return left.empty();
  }

 private:
  /// Removes a batch. Returns false if the pass has ended.
  bool step(const ShardStore& store, Pass& pass) {
    auto budget = Budget::unlimited();
    ShardReader shard(store, budget);
    Cursor tombstones(shard.reader(), Family::changes, keys::tombstones_by_time(store.id()));
    tombstones.seek({pass.at, old_before_});
    std::map<PartitionKey, Sequence> passed_in_partition;
    std::vector<Edit> edits;
    auto next = pass;
    bool has_more = true;
    for (std::size_t held = 0; edits.size() < kOwnEditsInBatch && held < kMostHeldInStep;) {
      if (has_more = tombstones.next(); !has_more) break;
      const auto sequence = ByteReader(tombstones.key().substr(old_before_.size())).fixed64();
      // Sequences rise with time, so the rest is held too.
      if (has_more = sequence <= passed_in_database(); !has_more) break;
      next.at = key_after(tombstones.key());
      const auto partition = store.partition_of(tombstones.value());
      if (partition && !passed_in_partition.contains(*partition))
        passed_in_partition[*partition] = passed_by_all(database_, shard, *partition);
      if (!partition || sequence <= passed_in_partition[*partition]) {
        edits.push_back(Edit::own(EditMode::erasure, tombstones.value(), sequence));
      } else if (++held; !next.first_held) {
        next.first_held = tombstones.key();
      }
    }
    if (!edits.empty()) commit_own_edits(database_, std::move(edits));
    pass = has_more ? next : Pass{next.first_held.value_or(next.at)};
    return has_more;
  }

  Sequence passed_in_database() {
    if (!passed_in_database_) {
      auto budget = Budget::until(database_.time().now() + kLongestHoldSearch);
      passed_in_database_ = passed_by_all(database_, budget);
    }
    return *passed_in_database_;
  }

  const Database& database_;
  const std::string old_before_;
  std::optional<Sequence> passed_in_database_;
};

void TombstoneRemover::follow(std::vector<std::shared_ptr<Database>> databases) {
  if (databases.empty() && job_) runner_.cancel(*std::exchange(job_, std::nullopt));
  const bool starts = !databases.empty() && !job_;
  {
    const std::lock_guard lock(mutex_);
    databases_.swap(databases);
  }
  if (starts) job_ = runner_.add(removals_, [this](const std::stop_token& stop) { return run(stop); });
}

Clock::duration TombstoneRemover::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto databases = databases_;
  lock.unlock();
  auto known = std::exchange(progress_, {});
  auto rest = kShortestInterval;
  for (const auto& database : databases) {
    const auto policies = database->policies();
    if (!policies->record.tombstone_ttl) continue;
    progress_.insert(known.extract(database->uuid()));
    auto& progress = progress_[database->uuid()];
    if (std::exchange(progress.policies, policies) == policies && time_.now() < progress.next_turn) continue;
    const std::chrono::seconds time_to_live(*policies->record.tombstone_ttl);
    const auto interval = std::min(std::chrono::milliseconds(time_to_live) / kTurnsInTimeToLive, kLongestInterval);
    try {
      const bool is_done = Turn(*database, time_to_live).run(progress.shards, stop);
      progress.next_turn = is_done ? time_.now() + interval : Deadline();
      if (!is_done) rest = {};
    } catch (const std::exception& error) {
      if (!database->is_deleted())
        spdlog::warn("cannot remove tombstones of {} yet: {}", database->name(), error.what());
      progress.next_turn = {};
    }
  }
  return rest;
}

}  // namespace sectional
