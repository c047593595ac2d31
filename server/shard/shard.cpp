#include "server/shard/shard.hpp"

#include <algorithm>
#include <future>

namespace sectional {

void keep_oldest(std::optional<Sequence>& oldest, std::optional<Sequence> other) {
  if (other && (!oldest || *other < *oldest)) oldest = other;
}

IndexStatus& IndexStatus::operator+=(const IndexStatus& other) {
  state.documents_read += other.state.documents_read;
  state.rows += other.state.rows;
  state.bytes += other.state.bytes;
  state.documents += other.state.documents;
  state.microseconds += other.state.microseconds;
  activity = {activity.working || other.activity.working, std::max(activity.started, other.activity.started),
              activity.waiters + other.activity.waiters};
  backlog += other.backlog;
  if (other.unbuilt_documents) unbuilt_documents = unbuilt_documents.value_or(0) + *other.unbuilt_documents;
  keep_oldest(stale_at, other.stale_at);
  return *this;
}

std::shared_ptr<IndexCallback> after_all(std::size_t count, IndexCallback done) {
  const auto left = std::make_shared<std::atomic<std::int64_t>>(count);
  return std::make_shared<IndexCallback>([left, done = std::move(done)](std::optional<Error> error) {
    if (error ? left->exchange(0) > 0 : --*left == 0) done(std::move(error));
  });
}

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
