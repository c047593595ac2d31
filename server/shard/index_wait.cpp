#include "server/shard/index_wait.hpp"

#include <future>

namespace sectional {

std::optional<Error> wait_for_index(const std::vector<Shard*>& shards, IndexId index, Sequence sequence,
                                    const std::function<void()>& check) {
  constexpr std::chrono::milliseconds kCheckInterval{100};
  const auto reached = std::make_shared<std::promise<std::optional<Error>>>();
  auto outcome = reached->get_future();
  const auto callback =
      after_all(shards.size(), [reached](const std::optional<Error>& error) { reached->set_value(error); });
  for (auto* shard : shards) shard->await_index(index, sequence, callback);
  while (outcome.wait_for(kCheckInterval) == std::future_status::timeout) check();
  return outcome.get();
}

}  // namespace sectional
