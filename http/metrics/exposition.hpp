#pragma once

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <unordered_set>

#include "base/bytes.hpp"
#include "base/text.hpp"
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
  void histogram(std::string_view name, std::string_view help, const Latencies& latencies, const Labels& labels) {
    prometheus::ClientMetric sample{.histogram = {latencies.count(), static_cast<double>(latencies.nanoseconds) / 1e9}};
    std::uint64_t within = 0;
    for (std::size_t i = 0; i < kLatencyBounds.size(); ++i) {
      sample.histogram.bucket.push_back({within += latencies.buckets[i], static_cast<double>(kLatencyBounds[i]) / 1e6});
    }
    add(prometheus::MetricType::Histogram, name, help, labels, std::move(sample));
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  static constexpr std::size_t kMostLabelBytes = 256;

  void add(prometheus::MetricType type, std::string_view name, std::string_view help, const Labels& labels,
           prometheus::ClientMetric sample) {
    auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
    if (family == families_.end()) family = families_.insert(family, {std::string(name), std::string(help), type});
    std::string series(name);
    for (const auto& [label, value] : labels) {
      sample.label.push_back({std::string(label), excerpt(value, kMostLabelBytes)});
      put_sized(series, sample.label.back().value);
    }
    if (series_.insert(std::move(series)).second) family->metric.push_back(std::move(sample));
  }

  std::vector<prometheus::MetricFamily> families_;
  /// Each sample's name with its labels' values.
  std::unordered_set<std::string> series_;
};

}  // namespace sectional::metrics
