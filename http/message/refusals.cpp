#include "http/message/refusals.hpp"

#include <array>
#include <atomic>

namespace sectional::metrics {
namespace {

struct Refusal {
  ErrorCause cause;
  /// The limit's label in the metrics.
  std::string_view limit;
};

constexpr auto kRefusals = std::to_array<Refusal>({
    {ErrorCause::partition_size_limit, "partition_size"},
    {ErrorCause::index_limit, "indexes"},
    {ErrorCause::row_limit, "rows"},
    {ErrorCause::search_hit_limit, "search_hits"},
    {ErrorCause::time_limit, "time"},
    {ErrorCause::rate_limit, "rate"},
    {ErrorCause::login_limit, "logins"},
    {ErrorCause::document_size_limit, "document_size"},
    {ErrorCause::attachment_size_limit, "attachment_size"},
    {ErrorCause::request_memory_limit, "request_memory"},
    {ErrorCause::request_size_limit, "request_size"},
    {ErrorCause::json_depth_limit, "json_depth"},
    {ErrorCause::shard_limit, "shards"},
    {ErrorCause::connection_limit, "connections"},
    {ErrorCause::queue_limit, "queue"},
    {ErrorCause::disk_limit, "disk"},
});

auto& counts() {
  static std::array<std::atomic<std::uint64_t>, kRefusals.size()> all{};
  return all;
}

}  // namespace

void count_if_refusal(const Error& error) {
  for (std::size_t i = 0; i < kRefusals.size(); ++i) {
    if (error.cause() == kRefusals[i].cause) counts()[i].fetch_add(1, std::memory_order_relaxed);
  }
}

std::map<std::string_view, std::uint64_t> read_refusals() {
  std::map<std::string_view, std::uint64_t> refusals;
  for (std::size_t i = 0; i < kRefusals.size(); ++i) refusals[kRefusals[i].limit] = counts()[i];
  return refusals;
}

}  // namespace sectional::metrics
