#pragma once

#include <exception>
#include <string>

#include "http/metrics/request_counts.hpp"
#include "http/routing/router.hpp"

namespace sectional {

/// Gives one request its id, and records it in the metrics and the log. Call the methods in declaration order.
class RequestReport {
 public:
  explicit RequestReport(const Request& request) : request_(request) {}

  const std::string& id() const { return id_; }

  void routed(const RouteMatch& match);
  void failed(const Error& error) const;
  /// Counts the response, and may wrap its stream to time it. The report must outlive that stream.
  void answered(Response& response);
  void aborted(const std::exception& thrown) const;
  void sent() const;

 private:
  /// The id that the client gives, or else ten hexadecimal digits. Each thread counts those up from a random start.
  static std::string id_of(const RequestHead& head);

  std::string describe() const;
  void log_if_slow() const;

  const Request& request_;
  const Clock::time_point started_ = Clock::now();
  const std::string id_ = id_of(request_.head);
  metrics::CountedRequest counted_;
  const Route* route_ = nullptr;
  bool names_partition_ = false;
  int status_ = 0;
  /// The time spent producing the response, for the slow query log. Waits for the client to read are excluded.
  Clock::duration worked_{};
  /// Whether a streamed answer, other than a feed, has pieces left to produce.
  bool has_more_ = false;
};

}  // namespace sectional
