#include "cli/records/record_file.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "cli/common/console.hpp"
#include "cli/common/progress_bar.hpp"

namespace sectional {
namespace {

constexpr std::uint64_t kBadRowsOnTerminal = 20;

CsvHints hints_of(const FileOptions& options) {
  CsvHints hints;
  if (options.header_line) hints.header_line = Line{*options.header_line};
  if (const auto& text = options.delimiter; text == "tab" || text == "\\t") {
    hints.delimiter = '\t';
  } else if (text) {
    if (text->size() != 1 || text->find_first_of("\"\r\n") == 0) {
      throw Error::bad_request("--delimiter takes one character other than a quote, or the word tab.");
    }
    hints.delimiter = text->front();
  }
  return hints;
}

RecordReader reader_of(InputFile& file, const FileOptions& options) {
  const auto hints = hints_of(options);
  const int first = file.skip_space();
  if (first == EOF) return [](const RecordSink& /*sink*/) {};
  const auto name = lower_case(options.path);
  const bool named_table = name.ends_with(".csv") || name.ends_with(".tsv") || hints.delimiter || hints.header_line;
  const bool named_json = name.ends_with(".json") || name.ends_with(".jsonl") || name.ends_with(".ndjson");
  return !named_table && (named_json || first == '{' || first == '[') ? json_reader(file) : csv_reader(file, hints);
}

}  // namespace

RecordFile::RecordFile(const FileOptions& options) : file_(options.path), reader_(reader_of(file_, options)) {}

void RecordFile::read(const std::string& label, const RecordSink& sink) {
  ProgressBar progress(label, file_.size());
  const auto record = [&](Line line, JsonView json) {
    progress.set(file_.position().offset);
    sink.record(line, json);
  };
  reader_({record, sink.bad_row});
}

void RecordFile::report_bad_row(Line line, std::string_view reason) {
  if (++bad_rows_ <= kBadRowsOnTerminal || isatty(STDERR_FILENO) != 1) {
    print_message(file_.message(line, reason));
  } else if (bad_rows_ == kBadRowsOnTerminal + 1) {
    print_message("There are more bad rows. Send standard error to a file to see them all.");
  }
}

}  // namespace sectional
