#include "http/middleware/metering.hpp"

#include <algorithm>
#include <random>

#include "http/request/forwarding.hpp"
#include "server/cluster/cluster.hpp"
#include "server/commit/policies.hpp"
#include "server/limits/fair_shares.hpp"
#include "server/tenants/rate_quotas.hpp"
#include "server/tenants/usage_meter.hpp"

namespace sectional {
namespace {

bool is_forwarded(const Request& request) {
  return request.exchange.peer().is_forwarded;
}

/// A batch of documents counts as one request, for the partition of one of them at random.
void record_traffic(const Request& request) {
  thread_local std::minstd_rand random(std::random_device{}());
  std::uint64_t documents = 0;
  for (const auto& [key, share] : request.named) documents += share.documents;
  auto place = documents > 1 ? random() % documents : 0;
  for (const auto& [key, share] : request.named) {
    if (!share.is_admitted && (share.documents == 0 || place < share.documents))
      request.database->traffic().record(key);
    place -= share.documents;
  }
}

/// Whether all the request's bytes and rows are sure to be of one partition. If not, counting them would tell each
/// partition's members something of the others.
bool is_of_one_partition(const Request& request) {
  if (request.named.size() != 1) return false;
  const auto& share = request.named.begin()->second;
  return request.is_by_partition() || (share.documents > 0 && !share.is_of_batch);
}

/// Counts the parts of an answer for its database and its partitions, the first together with the request itself.
class UsageCounter {
 public:
  explicit UsageCounter(Request& request) : request_(&request) {}

  void operator()(std::size_t bytes) {
    const auto& request = *request_;
    const bool is_first = !std::exchange(has_begun_, true);
    auto& traffic = request.database->meters();
    traffic.bytes_out += bytes;
    if (is_first) {
      ++traffic.requests;
      if (const auto body = request.exchange.body_bytes()) traffic.bytes_in += body;
    }
    const auto rows = request.query.rows_examined - std::min(counted_rows_, request.query.rows_examined);
    counted_rows_ = request.query.rows_examined;
    for (auto& [key, share] : request_->named) {
      if (!share.is_admitted || (!is_first && share.bytes_out == 0 && !is_of_one_partition(request))) continue;
      auto usage = is_first ? usage_of_request(share) : PartitionUsage{};
      usage.bytes_out = std::exchange(share.bytes_out, 0);
      if (is_of_one_partition(request)) {
        usage.rows_examined = rows;
        usage.bytes_in = is_first ? request.exchange.body_bytes() : 0;
        usage.bytes_out = bytes;
      }
      request.node.cluster().usage_meter().add(request.database, key, usage);
    }
  }

 private:
  PartitionUsage usage_of_request(const PartitionShare& share) const {
    PartitionUsage usage{.requests = 1, .bytes_in = share.bytes_in};
    const bool writes = !request_->exchange.is_read_only();
    (writes                ? usage.writes
     : share.documents > 0 ? usage.reads
                           : usage.queries) = std::max<std::uint64_t>(share.documents, 1);
    return usage;
  }

  Request* request_;
  bool has_begun_ = false;
  std::uint64_t counted_rows_ = 0;
};

}  // namespace

Task<void> admit_partitions(Request& request) {
  auto& named = request.named;
  if (std::ranges::all_of(named, [](const auto& entry) { return entry.second.is_admitted; })) co_return;
  const auto& database = *request.database;
  // The node that has the client has done this for a forwarded request.
  if (!is_forwarded(request)) {
    record_traffic(request);
    if (database.policies()->has_rates()) {
      std::vector<std::string> keys;
      for (const auto& [key, share] : named) {
        if (!share.is_admitted) keys.push_back(key);
      }
      auto taking = take_from_rates(request.call.home(), database, std::move(keys));
      co_await taking;
    }
  }
  for (auto& [key, share] : named) share.is_admitted = true;
  // A member cannot get a larger share by naming several partitions.
  if (request.call.subtenant() || (named.size() > 1 && !request.author.partition_member)) co_return;
  const auto tenant = tenant_within(database.tenant(), named.begin()->first);
  request.call.set_subtenant(tenant);
  request.call.budget().pace_with(request.pacer.emplace(request.node.fair_shares(), tenant));
}

void pace_until_admitted(Request& request) {
  if (!request.pacer)
    request.call.budget().pace_with(request.pacer.emplace(request.node.fair_shares(), request.database->tenant()));
}

void count_usage(Request& request, Response& response) {
  if (!request.database) return;
  request.node.fair_shares().note(request.call.subtenant().value_or(request.database->tenant()), Clock::now());
  if (is_forwarded(request)) {
    // The node that has the client counts the rest. After a misdirected request it reads the rows again.
    if (request.scope && !request.named.empty() && request.query.rows_examined > 0 && response.status != kMisdirected)
      request.node.cluster().usage_meter().add(request.database, request.scope->text(),
                                               {.rows_examined = request.query.rows_examined});
    return;
  }
  UsageCounter counter(request);
  counter(request.head.method == "HEAD" ? 0 : response.body.size());
  if (response.rest) response.on_piece = counter;
}

bool must_give_way(const Request& request) {
  const auto tenant = request.call.subtenant();
  return tenant && request.node.fair_shares().must_give_way(*tenant, Clock::now());
}

void charge_time(const Request& request, Clock::duration work) {
  if (const auto tenant = request.call.subtenant()) request.node.fair_shares().charge(*tenant, work, Clock::now());
}

}  // namespace sectional
