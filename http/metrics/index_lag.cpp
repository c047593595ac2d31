#include "http/metrics/index_lag.hpp"

#include <algorithm>
#include <ctime>
#include <set>

#include "server/catalog/catalog.hpp"
#include "server/node.hpp"

namespace sectional::metrics {
namespace {

IndexLag lag_of(const Database& database, const NamedIndex& index, Budget& budget) {
  IndexLag lag{database.name(), index.design_id, index.name};
  for (const auto& shard : database.hosted_shards()) {
    budget.spend();
    const auto status = shard.data->index_status(index.definition->id(), budget);
    lag.documents += status.backlog;
    if (const auto since = status.activity.started) lag.seconds = std::max(lag.seconds, std::time(nullptr) - since);
  }
  return lag;
}

}  // namespace

std::vector<IndexLag> read_index_lags(Node& node, Budget& budget) {
  std::vector<IndexLag> lags;
  for (const auto& database : node.catalog().list()) {
    const auto designs = database->designs();
    std::set<IndexId> seen;
    for (const auto& [id, design] : designs->documents()) {
      for (const auto& index : design->indexes) {
        if (seen.insert(index.definition->id()).second) lags.push_back(lag_of(*database, index, budget));
      }
    }
  }
  std::ranges::sort(lags, std::greater(), &IndexLag::documents);
  return lags;
}

}  // namespace sectional::metrics
