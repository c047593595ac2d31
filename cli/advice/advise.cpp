#include "cli/advice/advise.hpp"

#include <fmt/format.h>

#include "cli/advice/report.hpp"
#include "cli/common/console.hpp"

namespace sectional {
namespace {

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

}  // namespace

int advise(const AdviseOptions& options) {
  Survey survey(options.keys, options.time);
  RecordFile file(options.file);
  std::string fields;
  const auto add = [&](Line line, JsonView record) {
    if (fields.empty()) fields = describe_fields(record);
    survey.add(line, record);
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
