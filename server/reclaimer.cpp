#include "server/reclaimer.hpp"

#include <spdlog/spdlog.h>

namespace sectional {

Reclaimer::Reclaimer(CatalogStore& store) : store_(store) {
  for (const auto shard : store.dropped_shards()) erase(shard);
}

void Reclaimer::discard(StoredShard& shard) {
  shard.drop([this, id = shard.store().id()] { erase(id); });
}

void Reclaimer::erase(ShardId shard) {
  std::ignore = thread_.try_post([this, shard] {
    try {
      store_.reclaim(shard);
    } catch (const std::exception& error) {
      spdlog::error("cannot erase a deleted shard: {}", error.what());
    }
  });
}

}  // namespace sectional
