#include "server/standalone/local_database.hpp"

#include <algorithm>

#include "server/shard/shard_compaction.hpp"

namespace sectional {

LocalDatabase::LocalDatabase(const DatabaseRecord& record, const Services& services, ShardWorkers& workers,
                             std::optional<Timeline> stored)
    : Database(record, services), services_(services), workers_(workers) {
  auto opened = std::make_shared<Layout>(Layout{record.shards});
  Sequence newest = 0;
  for (const auto& place : record.shards) {
    newest =
        std::max(newest, local(opened->shards.emplace_back(open_shard(place.id, !stored))).store().last_sequence());
  }
  sequencer_ = std::make_shared<Sequencer>(newest);
  if (stored) {
    new_run_ = std::make_shared<NewRun>(uuid(), Run::from(newest + 1));
    start_run(*stored, new_run_->run);
    set_timeline(std::move(*stored));
  }
  for (const auto& shard : opened->shards) local(shard).write_with(workers, sequencer_, shared_signal(), new_run_);
  map().replace(std::move(opened));
  auto budget = Budget::unlimited();
  if (newest > 0) publish(parse_designs(read_designs(layout()->shards, budget)));
}

std::shared_ptr<LocalShard> LocalDatabase::open_shard(ShardId id, bool is_new) const {
  auto shard = std::make_shared<LocalShard>(services_.engine, id, partitioned(), services_.indexer, tenant(), is_new);
  if (is_new) return shard;
  erase_unfinished_uploads(shard->store());
  erase_log(shard->store());
  return shard;
}

std::shared_ptr<Shard> LocalDatabase::open_new_shard(ShardId id) const {
  auto shard = open_shard(id, true);
  shard->write_with(workers_, sequencer_, shared_signal(), new_run_);
  return shard;
}

std::vector<HostedShard> LocalDatabase::hosted_shards() const {
  const auto current = layout();
  std::vector<HostedShard> held;
  for (std::size_t i = 0; i < current->shards.size(); ++i) held.push_back({current->places[i], current->shards[i]});
  return held;
}

void LocalDatabase::define_indexes(const IndexDefinitions& definitions) {
  for (const auto& shard : shards()) local(shard).define_indexes(definitions);
}

}  // namespace sectional
