#include <fmt/format.h>

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "cli/advice/advice.hpp"
#include "cli/common/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/records/record_file.hpp"

namespace sectional {
namespace {

constexpr std::uint64_t kBarWidth = 30;
/// With fewer records, even a good key cannot show 500 partitions of several documents each.
constexpr std::uint64_t kSmallSample = 5000;
constexpr std::array<std::string_view, SizeHistogram().size()> kSizeClasses{
    "1", "2-9", "10-99", "100-999", "1,000-9,999", "10,000-99,999", "100,000 or more"};

void check_keys(const Survey& survey, const std::string& fields) {
  for (const auto& candidate : survey.candidates()) {
    if (candidate.counts.documents() > 0) continue;
    throw Error::bad_request(fmt::format("No record has a value for --key {}. {}", in_quotes(candidate.name), fields));
  }
}

void check_times(const Survey& survey, const InputFile& file, const std::string& name, const std::string& fields) {
  if (const auto& bad = survey.first_bad_time()) {
    const auto reason = fmt::format(
        "--time takes a number, or a date with the year first such as 2024-03-01 or "
        "2024-03-01T10:00:00Z, not {}.",
        bad->value);
    if (survey.recent_records() == 0) throw file.error(bad->line, reason);
    print_message(file.message(bad->line, reason + " Such records don't count as recent."));
  } else if (survey.recent_records() == 0) {
    throw Error::bad_request(fmt::format("No record has a value for --time {}. {}", in_quotes(name), fields));
  }
}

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

/// Prints advice for people: each key with a histogram of its partitions' sizes, then the recommendation.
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

}  // namespace

int advise(const AdviseOptions& options) {
  Survey survey(options.keys, options.time);
  RecordFile file(options.file);
  std::string fields;
  const auto add = [&](const Place& place, JsonView record) {
    if (fields.empty()) fields = describe_fields(record);
    survey.add(place.line, record);
  };
  file.read("Reading", {add, std::bind_front(&RecordFile::report_bad_row, &file)});

  if (survey.records() == 0) throw Error::bad_request(file.input().name() + " has no records.");
  if (!options.keys.empty()) check_keys(survey, fields);
  if (options.time) check_times(survey, file.input(), *options.time, fields);
  if (survey.left_fields_out()) {
    print_message(fmt::format("Only the first {} fields are judged. Name others with --key.", Survey::kMostFields));
  }
  const auto advice = make_advice(survey, options.keys.empty() ? Candidates::every_field : Candidates::named);
  (options.json ? print_json_report : print_report)(advice);
  if (file.bad_rows() == 0) return 0;
  print_message(fmt::format("The advice leaves out {}.", count_text(file.bad_rows(), "bad row")));
  return 1;
}

}  // namespace sectional
