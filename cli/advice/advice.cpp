#include "cli/advice/advice.hpp"

#include <fmt/format.h>

#include <tuple>

#include "cli/common/console.hpp"

namespace sectional {
namespace {

bool is_most(std::uint64_t values, const Candidate& candidate) {
  return values * 2 > candidate.counts.documents();
}

/// A tenth of values with a fraction is enough: prices and temperatures are often whole, but ids never have a fraction.
bool is_measurement(const Candidate& candidate) {
  return candidate.fractions * 10 > candidate.counts.documents();
}

void add_cautions(std::vector<Finding>& findings, const Candidate& candidate) {
  if (is_most(candidate.times, candidate)) {
    findings.push_back({"time_values",
                        "The values are points in time, so new documents are likely to crowd into the newest "
                        "partitions. Prefer a key that says whose documents they are."});
  } else if (is_measurement(candidate)) {
    findings.push_back({"measured_values",
                        "The values have fractions, as measurements do, and a query seldom knows one exactly. Prefer "
                        "a key that says whose documents they are."});
  }
  if (candidate.illegal > 0) {
    findings.push_back({"illegal_values", fmt::format("A key cannot hold a colon or start with an underscore. Change "
                                                      "the value in {}.",
                                                      count_text(candidate.illegal, "record"))});
  }
}

KeyVerdict assess_candidate(const Survey& survey, std::size_t index) {
  const auto& candidate = survey.candidates()[index];
  KeyVerdict verdict{.field = candidate.name,
                     .shape = survey.shape(index),
                     .histogram = candidate.counts.histogram(),
                     .is_estimate = candidate.counts.is_estimate()};
  if (verdict.shape.documents > 0) verdict.findings = assess_key(verdict.shape);
  const auto missing = survey.records() - verdict.shape.documents;
  verdict.good = verdict.findings.empty() && missing * 10 < survey.records();
  if (missing > 0) {
    verdict.findings.push_back(
        {"missing_values", fmt::format("It is absent, empty or a list in {} of {}, and every document needs a key. "
                                       "Give those a value, or choose a field that all have.",
                                       count_text(missing), count_text(survey.records(), "record"))});
  }
  if (verdict.good) add_cautions(verdict.findings, candidate);
  return verdict;
}

}  // namespace

Advice make_advice(const Survey& survey, Candidates candidates) {
  Advice advice{survey.records(), survey.recent_records()};
  // Text is likelier than a number to be an id. After that, more partitions spread better.
  std::optional<std::tuple<bool, bool, std::uint64_t>> best;
  for (std::size_t i = 0; i < survey.candidates().size(); ++i) {
    const auto& candidate = survey.candidates()[i];
    const auto& verdict = advice.keys.emplace_back(assess_candidate(survey, i));
    const bool may_be_id = !is_most(candidate.times, candidate) && !is_measurement(candidate);
    if (!verdict.good || (!may_be_id && candidates == Candidates::every_field)) continue;
    const std::tuple merit(may_be_id, !is_most(candidate.numbers, candidate), verdict.shape.partitions);
    if (best && merit <= *best) continue;
    best = merit;
    advice.recommendation = candidate.name;
  }
  return advice;
}

}  // namespace sectional
