#include "http/metrics/request_counts.hpp"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <numeric>

#include "base/text.hpp"
#include "http/routing/routes.hpp"

namespace sectional::metrics {
namespace {

constexpr auto kMethods =
    std::to_array<std::string_view>({"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "COPY", "OPTIONS", "other"});
/// These statuses are reported even at zero: Prometheus misses the first increase of a counter that did not yet exist.
constexpr std::array kUsualStatuses{200, 201, 202, 204, 206, 301, 302, 304, 400, 401, 403, 404, 405,
                                    406, 409, 412, 413, 415, 416, 417, 429, 500, 501, 503, 507};
constexpr int kStatusLimit = 600;

/// A counter with one writing thread and any number of readers, so adding needs no locked instruction.
class Cell {
 public:
  std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }
  void set(std::uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  void add(std::uint64_t amount = 1) { set(get() + amount); }

 private:
  std::atomic<std::uint64_t> value_ = 0;
};

struct Histogram {
  std::array<Cell, kLatencyBounds.size() + 1> buckets;
  Cell nanoseconds;

  Latencies read() const {
    Latencies latencies{{}, nanoseconds.get()};
    std::ranges::transform(buckets, latencies.buckets.begin(), &Cell::get);
    return latencies;
  }
};

/// Assigns each latency histogram an index. Each method of each route has two, for requests outside and inside a
/// partition. The first two are for requests that match no route.
class Series {
 public:
  Series() {
    add(nullptr, "");
    for (const auto& route : table_) {
      first_.push_back(all_.size());
      for_each_piece(route.methods, ' ', [&](std::string_view method) { add(&route, method); });
    }
  }

  const std::vector<RouteCounts>& all() const { return all_; }

  std::size_t number_of(const Route* route, std::string_view method, bool in_partition) const {
    if (method == "HEAD") method = "GET";
    auto number = route == nullptr ? 0 : first_[static_cast<std::size_t>(route - table_.data())];
    while (route != nullptr && all_.at(number).method != method) number += 2;
    return number + (in_partition ? 1 : 0);
  }

 private:
  void add(const Route* route, std::string_view method) {
    for (const bool in_partition : {false, true}) all_.push_back({route, method, in_partition});
  }

  const std::span<const Route> table_ = routes();
  std::vector<std::size_t> first_;
  std::vector<RouteCounts> all_;
};

const Series& series() {
  static const Series numbered;
  return numbered;
}

}  // namespace

struct alignas(64) CountedRequest::ThreadCounts {
  std::vector<Histogram> histograms = std::vector<Histogram>(series().all().size());
  Cell in_progress;
  Cell open_feeds;
  /// The shortest and longest latencies, in nanoseconds; 0 before the first response.
  Cell shortest;
  Cell longest;
  std::array<Cell, kMethods.size()> methods;
  std::array<Cell, kStatusLimit> statuses;
};

namespace {

using ThreadCounts = CountedRequest::ThreadCounts;

struct AllThreadCounts {
  std::mutex mutex;
  std::list<ThreadCounts> of_threads;
};

AllThreadCounts& all_thread_counts() {
  static AllThreadCounts all;
  return all;
}

ThreadCounts& register_thread_counts() {
  const std::lock_guard lock(all_thread_counts().mutex);
  return all_thread_counts().of_threads.emplace_back();
}

ThreadCounts& own_counts() {
  thread_local ThreadCounts& own = register_thread_counts();
  return own;
}

std::uint64_t min_nonzero(std::uint64_t known, std::uint64_t other) {
  return known == 0 || other == 0 ? known + other : std::min(known, other);
}

}  // namespace

std::uint64_t Latencies::count() const {
  return std::accumulate(buckets.begin(), buckets.end(), std::uint64_t{0});
}

Latencies& Latencies::operator+=(const Latencies& other) {
  std::ranges::transform(buckets, other.buckets, buckets.begin(), std::plus());
  nanoseconds += other.nanoseconds;
  return *this;
}

CountedRequest::CountedRequest() : counts_(own_counts()) {
  counts_.in_progress.add();
}

CountedRequest::~CountedRequest() {
  counts_.in_progress.set(counts_.in_progress.get() - 1);
  if (is_feed_) counts_.open_feeds.set(counts_.open_feeds.get() - 1);
}

void CountedRequest::count_as_feed() {
  is_feed_ = true;
  counts_.open_feeds.add();
}

void CountedRequest::count_answer(const Route* route, std::string_view method, bool in_partition, int status,
                                  std::chrono::nanoseconds latency) {
  const auto nanoseconds = static_cast<std::uint64_t>(latency.count());
  auto& histogram = counts_.histograms[series().number_of(route, method, in_partition)];
  std::size_t bucket = 0;
  while (bucket < kLatencyBounds.size() && nanoseconds > 1000 * kLatencyBounds[bucket]) ++bucket;
  histogram.buckets[bucket].add();
  histogram.nanoseconds.add(nanoseconds);

  counts_.shortest.set(min_nonzero(counts_.shortest.get(), nanoseconds));
  counts_.longest.set(std::max(counts_.longest.get(), nanoseconds));
  const auto* known = std::find(kMethods.begin(), kMethods.end() - 1, method);
  counts_.methods[static_cast<std::size_t>(known - kMethods.begin())].add();
  counts_.statuses[static_cast<std::size_t>(std::clamp(status, 0, kStatusLimit - 1))].add();
}

RequestCounts read_request_counts() {
  RequestCounts counts{series().all()};
  for (const auto method : kMethods) counts.methods[method] = 0;
  for (const int status : kUsualStatuses) counts.statuses[status] = 0;
  std::uint64_t shortest = 0;
  std::uint64_t longest = 0;

  const std::lock_guard lock(all_thread_counts().mutex);
  for (const auto& thread : all_thread_counts().of_threads) {
    for (std::size_t i = 0; i < counts.routes.size(); ++i) counts.routes[i].latencies += thread.histograms[i].read();
    for (std::size_t i = 0; i < kMethods.size(); ++i) counts.methods[kMethods[i]] += thread.methods[i].get();
    for (std::size_t status = 0; status < thread.statuses.size(); ++status) {
      if (const auto count = thread.statuses[status].get()) counts.statuses[static_cast<int>(status)] += count;
    }
    counts.in_progress += thread.in_progress.get();
    counts.open_feeds += thread.open_feeds.get();
    shortest = min_nonzero(shortest, thread.shortest.get());
    longest = std::max(longest, thread.longest.get());
  }
  std::erase_if(counts.routes, [](const RouteCounts& route) { return route.latencies.count() == 0; });
  counts.shortest = std::chrono::nanoseconds(shortest);
  counts.longest = std::chrono::nanoseconds(longest);
  return counts;
}

}  // namespace sectional::metrics
