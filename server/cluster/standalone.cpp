#include "server/cluster/standalone.hpp"

#include "cluster/directory/local_directory.hpp"
#include "server/shard/shard_compaction.hpp"
#include "storage/shard/shard_store.hpp"

namespace sectional::cluster {

NodeId node_id_of(const std::string& folder_uuid) {
  return NodeId{routing_hash(folder_uuid)};
}

DatabaseEntry standalone_entry(DatabaseRecord record, NodeId self) {
  const auto places = std::exchange(record.shards, {});
  DatabaseEntry entry{std::move(record)};
  const auto config = ShardConfig::of_new_shard({self}, {self, kStandaloneSession}, 1);
  for (const auto& place : places) {
    entry.shards.push_back({ShardNumber{++entry.last_shard}, place.range, config, {{self}, self}});
  }
  return entry;
}

CatalogStore::Mirror resume_standalone(const CatalogStore& store) {
  auto budget = Budget::unlimited();
  std::map<std::string, Sequence> newest;
  for (const auto& replica : store.replicas()) {
    const ShardStore shard(store.engine(), replica.id, false, 0);
    erase_unfinished_uploads(shard);
    const auto last = ShardReader(shard, budget).counters(Scope()).last_sequence;
    newest[replica.database] = std::max(newest[replica.database], last);
  }

  auto keys = store.mirror();
  for (auto& [name, value] : keys) {
    if (!name.starts_with(key::kDatabases)) continue;
    auto entry = decode_record<DatabaseEntry>(value);
    const auto last = newest[entry.record.uuid];
    entry.end_resharding();
    // The writer may have committed a design document to its shard without listing it.
    if (entry.design_writer) entry.designs.reset();
    entry.end_design_write();
    entry.ticks.floor = (last >> kTickShift) + 1;
    entry.ticks.ceiling = entry.ticks.floor + TickWindow::kSize;
    value = encode_record(entry);
    add_run(keys[key::kTimelines + entry.record.uuid], last + 1);
  }
  return keys;
}

}  // namespace sectional::cluster
