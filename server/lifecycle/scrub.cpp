#include "server/lifecycle/scrub.hpp"

#include <algorithm>
#include <thread>

#include "base/async/job_runner.hpp"
#include "server/replica/hosted_replica.hpp"
#include "server/routing/routed_writes.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

constexpr std::chrono::milliseconds kReclaimPollInterval{20};

void check_not_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error::stopping();
}

/// Whether the replica has trimmed all the entries that it had applied when this was first asked. If not, the shard
/// gets some empty ones, since a log keeps its last few, and followers learn from an entry how far the backup is.
bool has_trimmed_log(const Database& database, const cluster::ShardEntry& shard, const cluster::ReplicaData& replica,
                     std::map<ShardId, cluster::Position>& log_ends) {
  constexpr int kEmptyEntries = 4;
  auto budget = Budget::unlimited();
  const auto end = log_ends.try_emplace(replica.store().id(), replica.applied(budget).id.position).first->second;
  bool has_old_entry = false;
  Reader reader(replica.store().engine(), budget);
  cluster::read_entries(reader, replica.store().id(), 0, [&](const cluster::Entry& first) {
    has_old_entry = first.id.position <= end;
    return false;
  });
  for (int written = 0; has_old_entry && written < kEmptyEntries; ++written)
    apply_and_wait(database.shared(), {shard.range, shard.number}, cluster::WriteKind::mutations, {});
  return !has_old_entry;
}

/// Clears this node's replica of the partition's shard, if it has one, and adds its keys to `ranges`. False if it
/// cannot yet. A replica that is made later starts from a snapshot that has nothing of the partition.
bool clear_replica(const Database& database, const PartitionKey& partition,
                   std::map<ShardId, cluster::Position>& log_ends, std::vector<KeyRange>& ranges,
                   const std::stop_token& stop) {
  const auto routes = database.shared()->routes();
  const auto shard = std::ranges::find_if(
      routes->entry.shards,
      [hash = routing_hash(partition.text())](const auto& one) { return one.range.contains(hash); });
  if (shard == routes->entry.shards.end() || routes->entry.resharder) return false;
  if (shard->config.replica_on(database.shared()->context.self) == nullptr) return true;
  const auto replica = routes->replicas.find(shard->number);
  if (replica == routes->replicas.end() || shard->config.in_sync_count() < shard->config.replicas.size()) return false;

  const auto data = replica->second->data();
  auto budget = Budget::unlimited();
  const auto left = data->counters(partition, budget);
  const auto apply = [&](std::vector<Mutation> mutations) {
    apply_and_wait(database.shared(), {shard->range, shard->number}, cluster::WriteKind::mutations,
                   std::move(mutations));
  };
  if (trim_purge_records(apply, data->store(), partition, 0)) return false;
  if (left.answer_bytes > 0) {
    forget_answers(apply, data->store(), partition, WallTime::max(), StopFlag(stop).is_set);
    return false;
  }
  if (left.documents + left.deleted + left.local_bytes > 0 || !has_trimmed_log(database, *shard, *data, log_ends))
    return false;
  if (!data->clear_indexes_of_erased([&] { check_not_stopped(stop); })) return false;
  const auto range = KeyRange::with_prefix(keys::shard(data->store().id()));
  if (std::ranges::count(ranges, range) == 0) ranges.push_back(range);
  // A replica that has been replaced meanwhile has yet to be reclaimed.
  return database.shared()->routes()->replicas == routes->replicas && replica->second->data() == data;
}

/// Waits until the store has no replica that the node has given up so far. A read may keep one alive.
void await_reclaims(const cluster::Context& context, const Catalog& catalog, const std::stop_token& stop) {
  const auto given_up = [&] {
    const auto dropped = context.store.dropped_shards();
    std::set<ShardId> shards(dropped.begin(), dropped.end());
    for (const auto& replica : context.store.replicas()) shards.insert(replica.id);
    for (const auto& database : catalog.list()) {
      for (const auto routes = database->shared()->routes(); const auto& [number, replica] : routes->replicas)
        shards.erase(replica->data()->store().id());
    }
    return shards;
  };
  for (auto left = given_up(); !left.empty(); check_not_stopped(stop)) {
    std::this_thread::sleep_for(kReclaimPollInterval);
    std::erase_if(left, [still = given_up()](ShardId shard) { return !still.contains(shard); });
  }
}

}  // namespace

std::vector<std::string> scrub_node(const cluster::Context& context, const Catalog& catalog,
                                    const std::vector<PartitionDeletion>& erasures, LogEnds& log_ends,
                                    const std::stop_token& stop) {
  std::vector<std::string> ready;
  std::vector<KeyRange> ranges;
  for (const auto& job : erasures) {
    const auto database = catalog.find(job.database);
    if (!database || database->uuid() != job.uuid ||
        clear_replica(*database, job.partition, log_ends[job.id], ranges, stop))
      ready.push_back(job.id);
  }
  if (ready.empty()) return ready;
  await_reclaims(context, catalog, stop);
  context.store.scrub_reclaimed([&](std::optional<ShardIdRange> reclaimed) {
    if (reclaimed) ranges.push_back({keys::shard(reclaimed->first), key_after_prefix(keys::shard(reclaimed->last))});
    StopFlag stopping(stop);
    if (!context.engine.scrub(ranges, stopping.is_set)) throw Error::stopping();
  });
  return ready;
}

}  // namespace sectional
