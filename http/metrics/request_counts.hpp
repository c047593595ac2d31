#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

// Counts of the process's requests since its start. Each thread adds to counters of its own, without a lock, and a
// reader sums them.

namespace sectional {

struct Route;

namespace metrics {

/// The upper ends of the latency buckets, in microseconds. One more bucket takes the rest.
inline constexpr auto kLatencyBounds =
    std::to_array<std::uint64_t>({25, 50, 100, 250, 500, 1'000, 2'500, 5'000, 10'000, 25'000, 50'000, 100'000, 250'000,
                                  500'000, 1'000'000, 2'500'000, 5'000'000, 10'000'000, 60'000'000});

struct Latencies {
  std::array<std::uint64_t, kLatencyBounds.size() + 1> buckets{};
  std::uint64_t nanoseconds = 0;

  std::uint64_t count() const;
  Latencies& operator+=(const Latencies& other);
};

/// The requests of one method on one route, in partitions or outside them.
struct RouteCounts {
  /// Null for requests that match no route.
  const Route* route = nullptr;
  /// `HEAD` counts as `GET`. Empty without a route.
  std::string_view method;
  bool in_partition = false;
  Latencies latencies;
};

struct RequestCounts {
  /// Only the routes that have had a request.
  std::vector<RouteCounts> routes;
  /// Requests by method: an entry for each method of the API, and `other` for the rest.
  std::map<std::string_view, std::uint64_t> methods;
  /// Responses by status: an entry for each status that the API itself gives, and for any other that has occurred.
  std::map<int, std::uint64_t> statuses;
  std::uint64_t in_progress = 0;
  std::uint64_t open_feeds = 0;
  std::chrono::nanoseconds shortest{};
  std::chrono::nanoseconds longest{};
};

RequestCounts read_request_counts();

/// Counts a request as in progress for this object's lifetime. Use and destroy it on the thread that created it.
class CountedRequest {
 public:
  CountedRequest();
  ~CountedRequest();
  CountedRequest(const CountedRequest&) = delete;
  CountedRequest& operator=(const CountedRequest&) = delete;

  /// Records a response. `route` must be null or accept `method`.
  void count_answer(const Route* route, std::string_view method, bool in_partition, int status,
                    std::chrono::nanoseconds latency);
  /// Also counts the request as an open feed until it ends. Call it at most once.
  void count_as_feed();

  /// One thread's counters.
  struct ThreadCounts;

 private:
  ThreadCounts& counts_;
  bool is_feed_ = false;
};

}  // namespace metrics
}  // namespace sectional
