#pragma once

#include <prometheus/metric_family.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "http/metrics/request_counts.hpp"

namespace sectional::metrics {

/// The samples of one scrape, in Prometheus's text format. They may be added in any order, and are grouped by name.
class Exposition {
 public:
  /// Label names and values. A value may be users' text, so it is truncated; if two samples then have the same labels,
  /// only the first is kept.
  using Labels = std::vector<std::pair<std::string_view, std::string_view>>;

  template <class Number>
  void gauge(std::string_view name, std::string_view help, Number value, const Labels& labels = {}) {
    add(prometheus::MetricType::Gauge, name, help, labels, {.gauge = {static_cast<double>(value)}});
  }
  template <class Number>
  void counter(std::string_view name, std::string_view help, Number value, const Labels& labels = {}) {
    add(prometheus::MetricType::Counter, name, help, labels, {.counter = {static_cast<double>(value)}});
  }
  /// Adds a latency histogram, in seconds.
  void histogram(std::string_view name, std::string_view help, const Latencies& latencies, const Labels& labels);

  std::string text() const;

 private:
  void add(prometheus::MetricType type, std::string_view name, std::string_view help, const Labels& labels,
           prometheus::ClientMetric sample);

  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace sectional::metrics
