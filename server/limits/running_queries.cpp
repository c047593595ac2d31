#include "server/limits/running_queries.hpp"

#include <algorithm>

namespace sectional {

std::shared_ptr<void> RunningQueries::add(Query query, std::function<void()> stop) {
  auto id = query.id;
  std::shared_ptr<void> entry(this, [id](RunningQueries* queries) {
    const std::lock_guard lock(queries->mutex_);
    queries->queries_.erase(id);
  });
  const std::lock_guard lock(mutex_);
  queries_.try_emplace(std::move(id), std::move(query), std::move(stop));
  return entry;
}

std::vector<RunningQueries::Query> RunningQueries::list() const {
  std::vector<Query> all;
  const std::lock_guard lock(mutex_);
  all.reserve(queries_.size());
  for (const auto& [id, entry] : queries_) all.push_back(entry.first);
  std::ranges::sort(all, {}, &Query::started);
  return all;
}

bool RunningQueries::stop(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto found = queries_.find(id);
  if (found != queries_.end()) found->second.second();
  return found != queries_.end();
}

}  // namespace sectional
