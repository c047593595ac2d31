#include "server/shard/reclaimer.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "base/error.hpp"

namespace sectional {
namespace {

constexpr std::chrono::milliseconds kRetryDelay{200};

}  // namespace

Reclaimer::Reclaimer(CatalogStore& store) : store_(store) {
  for (const auto shard : store.dropped_shards()) erase(shard);
}

void Reclaimer::erase(ShardId shard) {
  std::ignore = thread_.try_post([this, shard] {
    try {
      store_.reclaim(shard);
    } catch (const std::exception& thrown) {
      if (as_error(thrown).kind() != ErrorKind::insufficient_storage) {
        return spdlog::error("cannot erase a deleted shard: {}", thrown.what());
      }
      // It goes to the back of the queue, since erasing another shard may make the room that this one needs.
      std::this_thread::sleep_for(kRetryDelay);
      erase(shard);
    }
  });
}

}  // namespace sectional
