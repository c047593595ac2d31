#include "cli/advice/report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "cli/common/console.hpp"

namespace sectional {
namespace {

constexpr std::uint64_t kBarWidth = 30;
/// With fewer records, even a good key cannot show 500 partitions of several documents each.
constexpr std::uint64_t kSmallSample = 5000;
constexpr std::array<std::string_view, SizeHistogram().size()> kSizeClasses{
    "1", "2-9", "10-99", "100-999", "1,000-9,999", "10,000-99,999", "100,000 or more"};

std::string_view verdict_word(const KeyVerdict& key) {
  return key.good ? "good" : "poor";
}

void print_histogram(const SizeHistogram& histogram) {
  const auto tallest = std::ranges::max(histogram);
  std::size_t first = 0;
  std::size_t last = histogram.size() - 1;
  while (histogram[first] == 0) ++first;
  while (histogram[last] == 0) --last;
  print_line(fmt::format("  {:>15}  {:>11}", "documents", "partitions"));
  for (auto i = first; i <= last; ++i) {
    const std::string bar((histogram[i] * kBarWidth + tallest - 1) / tallest, '#');
    print_line(
        fmt::format("  {:>15}  {:>11}{}{}", kSizeClasses[i], count_text(histogram[i]), bar.empty() ? "" : "  ", bar));
  }
}

void print_key(const KeyVerdict& key) {
  const auto& shape = key.shape;
  print_line(fmt::format("{}: {}", excerpt(key.field), verdict_word(key)));
  if (shape.documents > 0) {
    const auto largest = shape.most_documents.amount;
    print_paragraph(fmt::format("{}{}. The largest has {} of the documents.", key.is_estimate ? "About " : "",
                                count_text(shape.partitions, "partition"),
                                largest * 100 < shape.documents ? "under 1%" : percent_text(largest, shape.documents)),
                    2);
    print_histogram(key.histogram);
  }
  for (const auto& finding : key.findings) print_paragraph(finding.code + ": " + finding.message, 2);
  print_line();
}

void print_recommendation(const Advice& advice) {
  if (!advice.recommendation) {
    print_paragraph("Recommendation: use a non-partitioned database. None of these fields makes a sound key.");
    if (advice.records < kSmallSample) {
      print_paragraph("The sample is small, though. If the real data is larger, try " + count_text(kSmallSample) +
                      " records or more.");
    }
    return;
  }
  print_paragraph(fmt::format("Recommendation: partition by {}, if your queries always know its value.",
                              excerpt(*advice.recommendation)));
  std::vector<std::string> others;
  for (const auto& key : advice.keys) {
    if (key.good && key.findings.empty() && key.field != advice.recommendation) others.push_back(excerpt(key.field));
  }
  if (!others.empty()) print_paragraph(fmt::format("If they don't, these do as well: {}.", fmt::join(others, ", ")));
}

}  // namespace

void print_report(const Advice& advice) {
  print_paragraph(count_text(advice.records, "record") + ". " +
                  (advice.recent_records == 0
                       ? "To look for hot partitions too, name a field with --time."
                       : "The newest " + count_text(advice.recent_records) + " stand in for recent requests."));
  print_line();
  for (const auto& key : advice.keys) print_key(key);
  print_recommendation(advice);
}

void print_json_report(const Advice& advice) {
  std::string out;
  JsonWriter json(out);
  json.begin_object().member("records", advice.records).key("keys").begin_array();
  for (const auto& key : advice.keys) {
    json.begin_object().member("field", key.field).member("verdict", verdict_word(key));
    json.member("partitions", key.shape.partitions).member("estimated", key.is_estimate);
    json.key("findings").begin_array();
    for (const auto& finding : key.findings) {
      json.begin_object().member("code", finding.code).member("message", finding.message).end_object();
    }
    json.end_array().end_object();
  }
  json.end_array().key("recommendation");
  advice.recommendation ? json.value(*advice.recommendation) : json.null();
  json.end_object();
  print_line(out);
}

}  // namespace sectional
