#pragma once

#include <exception>
#include <string>

#include "http/metrics/request_counts.hpp"
#include "http/routing/router.hpp"

namespace sectional {

/// Gives one request its id, and tells the metrics and the log of it. Call the methods in their order here.
class RequestReport {
 public:
  explicit RequestReport(const Request& request) : request_(request) {}

  const std::string& id() const { return id_; }

  void routed(const RouteMatch& match);
  void failed(const Error& error) const;
  /// The report must outlive the response's stream.
  void answered(Response& response);
  void broke_off(const std::exception& thrown) const;
  void sent() const;

 private:
  /// Ten hexadecimal digits. Each thread counts on from a random start.
  static std::string next_id();

  /// The query string is left out, since it may hold users' data.
  std::string path() const;
  std::string describe() const;
  void log_if_slow() const;

  const Request& request_;
  const Clock::time_point started_ = Clock::now();
  const std::string id_ = next_id();
  metrics::CountedRequest counted_;
  const Route* route_ = nullptr;
  bool names_partition_ = false;
  int status_ = 0;
  /// For a query, the time spent on all of its answer, without the waits for its client.
  Clock::duration worked_{};
  /// Whether a streamed answer, other than a feed, has pieces left to produce.
  bool has_more_ = false;
};

}  // namespace sectional
