#include <algorithm>

#include "base/json/json_writer.hpp"
#include "http/message/errors.hpp"
#include "http/metrics/process.hpp"
#include "http/metrics/reports.hpp"
#include "http/metrics/request_counts.hpp"
#include "http/routing/handlers.hpp"
#include "http/routing/routes.hpp"
#include "server/catalog/catalog.hpp"
#include "server/cluster/cluster.hpp"
#include "server/replicator/replicator.hpp"
#include "storage/engine/store_stats.hpp"

namespace sectional::metrics {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

void put_stat(JsonWriter& json, std::string_view name, std::integral auto value, std::string_view type,
              std::string_view description) {
  json.key(name).begin_object().member("value", value).member("type", type).member("desc", description).end_object();
}

/// The latencies of all requests, in milliseconds.
class RequestTimes {
 public:
  explicit RequestTimes(const RequestCounts& counts)
      : shortest_(Milliseconds(counts.shortest).count()), longest_(Milliseconds(counts.longest).count()) {
    for (const auto& route : counts.routes) all_ += route.latencies;
  }

  void put(JsonWriter& json) const {
    const auto count = all_.count();
    json.begin_object().member("min", shortest_).member("max", longest_);
    json.member("arithmetic_mean", static_cast<double>(all_.nanoseconds) / 1e6 / std::max(1.0, 1.0 * count));
    json.member("median", quantile(0.5)).key("percentile").begin_array();
    for (const int rank : {50, 75, 90, 95, 99, 999}) {
      json.begin_array().value(rank).value(quantile(rank / (rank > 100 ? 1000.0 : 100.0))).end_array();
    }
    json.end_array().key("histogram").begin_array();
    for (std::size_t i = 0; i < all_.buckets.size(); ++i) {
      if (all_.buckets[i] > 0) json.begin_array().value(end_of(i)).value(all_.buckets[i]).end_array();
    }
    json.end_array().member("n", count).end_object();
  }

 private:
  double end_of(std::size_t bucket) const {
    return bucket < kLatencyBounds.size() ? static_cast<double>(kLatencyBounds[bucket]) / 1000 : longest_;
  }

  /// Estimates a quantile, assuming that the requests in each bucket are spread evenly over it.
  double quantile(double fraction) const {
    auto rank = fraction * static_cast<double>(all_.count());
    for (std::size_t i = 0; i < all_.buckets.size(); ++i) {
      const auto count = static_cast<double>(all_.buckets[i]);
      if (count > 0 && rank <= count) {
        const auto begin = std::max(shortest_, i == 0 ? 0 : end_of(i - 1));
        return begin + (std::min(longest_, end_of(i)) - begin) * rank / count;
      }
      rank -= count;
    }
    return longest_;
  }

  double shortest_;
  double longest_;
  Latencies all_;
};

void put_httpd(JsonWriter& json, const RequestCounts& counts) {
  using namespace handlers;
  const auto put = [&](std::string_view name, std::string_view description, std::initializer_list<Handler> wanted) {
    std::uint64_t total = 0;
    for (const auto& one : counts.routes) {
      const bool is_wanted = one.route != nullptr && std::ranges::count(wanted, one.route->handler) > 0;
      if (is_wanted && (one.in_partition || !name.starts_with("partition_"))) total += one.latencies.count();
    }
    put_stat(json, name, total, "counter", description);
  };
  std::uint64_t requests = 0;
  for (const auto& [method, count] : counts.methods) requests += count;

  json.begin_object();
  put_stat(json, "requests", requests, "counter", "Requests");
  put_stat(json, "clients_requesting_changes", counts.open_feeds, "counter", "Feeds that are open");
  put("bulk_requests", "Requests to _bulk_docs", {bulk_docs});
  put("purge_requests", "Requests to _purge", {purge});
  put("view_reads", "Requests to views", {view, view_queries});
  put("partition_all_docs_requests", "Requests to a partition's _all_docs", {all_docs, all_docs_queries});
  put("partition_explain_requests", "Requests to a partition's _explain", {explain});
  put("partition_find_requests", "Requests to a partition's _find", {find});
  put("partition_view_requests", "Requests to a partition's views", {view, view_queries});
  json.end_object();
}

void put_couchdb(JsonWriter& json, Node& node) {
  const auto counts = read_request_counts();
  put_httpd(json.begin_object().key("httpd"), counts);
  json.key("httpd_request_methods").begin_object();
  for (const auto& [method, count] : counts.methods) put_stat(json, method, count, "counter", "Requests by method");
  json.end_object().key("httpd_status_codes").begin_object();
  for (const auto& [status, count] : counts.statuses) {
    put_stat(json, std::to_string(status), count, "counter", "Answers by status");
  }
  RequestTimes(counts).put(json.end_object().key("request_time").begin_object().key("value"));
  json.member("type", "histogram").member("desc", "Milliseconds until an answer starts").end_object();

  std::size_t shards = 0;
  for (const auto& database : node.catalog().list_shown()) shards += database->layout()->places.size();
  put_stat(json, "open_databases", shards, "counter", "Shards, each of which CouchDB counts as a database");
  put_stat(json, "open_os_files", read_process().open_descriptors, "counter", "Open files and connections");
  json.end_object();
}

void put_replicator(JsonWriter& json, Node& node) {
  using enum replicator::JobState;
  const auto jobs = node.replications();
  const auto count = [&](auto state) { return std::ranges::count(jobs, state, &replicator::JobStatus::state); };
  json.begin_object().key("jobs").begin_object();
  put_stat(json, "running", count(running), "gauge", "Replications that are running");
  put_stat(json, "pending", count(pending), "gauge", "Replications that wait for their turn");
  put_stat(json, "crashed", count(crashing), "gauge", "Replications that wait after a failure");
  put_stat(json, "total", jobs.size(), "gauge", "Replications that have not ended");
  json.end_object().end_object();
}

}  // namespace

std::string couchdb_stats(Node& node) {
  std::string text;
  JsonWriter json(text);
  put_couchdb(json.begin_object().key("couchdb"), node);
  put_replicator(json.key("couch_replicator"), node);
  json.key("sectional").begin_object().key("limit_refusals").begin_object();
  for (const auto& [limit, count] : read_refusals()) put_stat(json, limit, count, "counter", "Refusals by limit");
  json.end_object().end_object().end_object();
  return text;
}

std::string couchdb_system(Node& node) {
  const auto process = read_process();
  const auto uptime = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now() - process.started);
  std::string text;
  JsonWriter json(text);
  json.begin_object().member("uptime", uptime.count()).key("memory").begin_object();
  json.member("resident", process.resident_bytes).member("peak_resident", process.peak_resident_bytes);
  json.member("cache", read_store_stats(node.engine()).cache_bytes).end_object();
  json.member("run_queue", node.pool().load().queued).member("context_switches", process.context_switches);
  json.member("process_count", process.threads).member("cpu_seconds", process.cpu_time.count());
  json.member("cores", node.cores()).member("queued_write_bytes", node.cluster().queued_write_bytes()).end_object();
  return text;
}

}  // namespace sectional::metrics
