#include "http/message/refusals.hpp"

#include <array>
#include <atomic>

namespace sectional::metrics {
namespace {

/// Maps an error to the limit that caused it. Limits that share a CouchDB error name differ in how the reason starts.
struct Refusal {
  std::string_view limit;
  std::string_view error;
  std::string_view reason;
};

/// An error is counted under the first entry that matches it.
constexpr auto kRefusals = std::to_array<Refusal>({
    {"partition_size", "partition_overflow"},
    {"indexes", "too_many_indexes"},
    {"rows", "query_parse_error", "Limit is too large"},
    {"search_hits", "query_parse_error", "Value for limit is too large"},
    {"time", "timeout"},
    {"rate", "too_many_requests", "The database "},
    {"logins", "too_many_requests"},
    {"document_size", "document_too_large"},
    {"attachment_size", "attachment_too_large"},
    {"request_memory", "too_large", "The request needs more than half"},
    {"request_memory", "service_unavailable", "Too many large requests"},
    {"request_size", "too_large"},
    {"json_depth", "bad_request", "JSON is nested more than"},
    {"shards", "bad_request", "The `q` value should be"},
    {"shards", "bad_request", "A database has at most"},
    {"connections", "service_unavailable", "The server has too many connections"},
    {"queue", "service_unavailable", "The server has too much work queued"},
    {"disk", "insufficient_storage"},
});

auto& counts() {
  static std::array<std::atomic<std::uint64_t>, kRefusals.size()> all{};
  return all;
}

}  // namespace

void count_if_refusal(const Error& error) {
  for (std::size_t i = 0; i < kRefusals.size(); ++i) {
    if (error.name() != kRefusals[i].error || !std::string_view(error.what()).starts_with(kRefusals[i].reason))
      continue;
    counts()[i].fetch_add(1, std::memory_order_relaxed);
    return;
  }
}

std::map<std::string_view, std::uint64_t> read_refusals() {
  std::map<std::string_view, std::uint64_t> refusals;
  for (std::size_t i = 0; i < kRefusals.size(); ++i) refusals[kRefusals[i].limit] += counts()[i];
  return refusals;
}

}  // namespace sectional::metrics
