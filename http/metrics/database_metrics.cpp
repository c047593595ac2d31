#include "http/metrics/database_metrics.hpp"

#include <span>

#include "server/catalog/catalog.hpp"
#include "server/cluster/administration.hpp"
#include "server/peers/shared_database.hpp"

namespace sectional::metrics {
namespace {

/// The largest databases get series of their own, and as many of the others, those with the most requests.
constexpr std::size_t kLargestDatabases = 250;
constexpr std::size_t kMostDatabases = 2 * kLargestDatabases;

/// Not every change shows in a reading's state, such as a write through another node. So none is trusted for longer.
constexpr std::chrono::minutes kSizeLifetime{1};

struct DatabaseFigures {
  const Database* database = nullptr;
  std::uint64_t requests = 0;
  std::uint64_t documents = 0;
  std::uint64_t bytes = 0;
};

DatabaseMeters::Size read_led_size(const Database& database, const std::string& node, Budget& budget) {
  DatabaseMeters::Size size;
  const auto statuses = cluster::shard_statuses(database);
  for (const auto& shard : database.hosted_shards()) {
    budget.spend();
    const auto status = std::ranges::find(statuses, shard.place.range, &cluster::ShardStatus::range);
    if (status == statuses.end() || status->replicas.empty() || status->replicas.front().node != node) continue;
    const auto counters = shard.data->counters({}, budget);
    size.documents += counters.documents;
    size.bytes += counters.active_bytes;
  }
  return size;
}

/// It reads the shards only if the database may have changed, so idle databases cost a scrape next to nothing.
DatabaseFigures figures_of(const Database& database, const std::string& node, Clock::time_point now, Budget& budget) {
  auto& meters = database.meters();
  const std::uint64_t requests = meters.requests;
  const auto sequence = database.arrival();
  const std::shared_ptr<const void> routes = database.shared()->routes();
  const std::scoped_lock lock(meters.reading_mutex);
  auto& last = meters.last_reading;
  const bool is_current = last.requests == requests && last.sequence == sequence && last.routes.lock() == routes &&
                          now < last.time + kSizeLifetime;
  if (!is_current) {
    last = {read_led_size(database, node, budget), requests, sequence, routes, now};
  }
  return {&database, requests, last.size.documents, last.size.bytes};
}

void keep_largest_and_busiest(std::vector<DatabaseFigures>& all) {
  if (all.size() <= kMostDatabases) return;
  std::ranges::stable_sort(all, std::greater(), &DatabaseFigures::bytes);
  std::ranges::stable_sort(std::span(all).subspan(kLargestDatabases), std::greater(), &DatabaseFigures::requests);
  all.resize(kMostDatabases);
}

}  // namespace

void add_databases(Exposition& out, Node& node, Budget& budget) {
  const auto databases = node.catalog().list_shown();
  const auto now = node.time().now();
  std::size_t shards = 0;
  std::vector<DatabaseFigures> all;
  for (const auto& database : databases) {
    shards += database->layout()->places.size();
    try {
      all.push_back(figures_of(*database, node.name(), now, budget));
    } catch (const Error&) {
      // A database that is being deleted, or is damaged, must not cost the operator every other metric.
      budget.spend();
    }
  }
  out.gauge("sectional_databases", "Databases.", databases.size());
  out.gauge("sectional_shards", "Shards of all databases.", shards);
  keep_largest_and_busiest(all);
  for (const auto& [database, requests, documents, bytes] : all) {
    const Exposition::Labels labels{{"database", database->name()}};
    const auto& traffic = database->meters();
    out.gauge("sectional_database_documents", "Live documents in the shards that this node leads.", documents, labels);
    out.gauge("sectional_database_bytes", "The size of those shards' documents, before compression.", bytes, labels);
    out.counter("sectional_database_requests_total", "Requests from this node's clients.", requests, labels);
    out.counter("sectional_database_received_bytes_total", "Their bodies.", traffic.bytes_in.load(), labels);
    out.counter("sectional_database_sent_bytes_total", "Their answers' bodies, before compression.",
                traffic.bytes_out.load(), labels);
  }
}

}  // namespace sectional::metrics
