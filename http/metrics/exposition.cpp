#include "http/metrics/exposition.hpp"

#include <prometheus/text_serializer.h>

#include <algorithm>

#include "base/text.hpp"

namespace sectional::metrics {
namespace {

constexpr std::size_t kMostLabelBytes = 256;

}  // namespace

void Exposition::histogram(std::string_view name, std::string_view help, const Latencies& latencies,
                           const Labels& labels) {
  prometheus::ClientMetric sample{.histogram = {latencies.count(), static_cast<double>(latencies.nanoseconds) / 1e9}};
  std::uint64_t within = 0;
  for (std::size_t i = 0; i < kLatencyBounds.size(); ++i) {
    sample.histogram.bucket.push_back({within += latencies.buckets[i], static_cast<double>(kLatencyBounds[i]) / 1e6});
  }
  add(prometheus::MetricType::Histogram, name, help, labels, std::move(sample));
}

void Exposition::add(prometheus::MetricType type, std::string_view name, std::string_view help, const Labels& labels,
                     prometheus::ClientMetric sample) {
  auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
  if (family == families_.end()) family = families_.insert(family, {std::string(name), std::string(help), type});
  for (const auto& [label, value] : labels) {
    sample.label.push_back({std::string(label), excerpt(value, kMostLabelBytes)});
  }
  const auto is_same = [&](const prometheus::ClientMetric& other) { return other.label == sample.label; };
  if (std::ranges::none_of(family->metric, is_same)) family->metric.push_back(std::move(sample));
}

std::string Exposition::text() const {
  return prometheus::TextSerializer().Serialize(families_);
}

}  // namespace sectional::metrics
