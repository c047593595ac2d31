#include "cli/records/record_file.hpp"

#include <unistd.h>

#include <filesystem>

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
  if (first == EOF) return {[](const RecordSink& /*sink*/) {}};
  auto name = lower_case(options.path);
  if (name.ends_with(".gz")) name.erase(name.rfind('.'));
  const bool named_table = name.ends_with(".csv") || name.ends_with(".tsv") || hints.delimiter || hints.header_line;
  const bool named_json = name.ends_with(".json") || name.ends_with(".jsonl") || name.ends_with(".ndjson");
  return !named_table && (named_json || first == '{' || first == '[') ? json_reader(file) : csv_reader(file, hints);
}

}  // namespace

RecordFile::RecordFile(const FileOptions& options)
    : file_(options.path, options.encoding), reader_(reader_of(file_, options)) {}

void RecordFile::read(const std::string& label, const RecordSink& sink) {
  ProgressBar progress(label, file_.size(), ProgressBar::Unit::bytes);
  const auto record = [&](const Place& place, JsonView json) {
    progress.set(file_.position().offset);
    sink.record(place, json);
  };
  reader_.read({record, sink.bad_row});
}

void RecordFile::keep_bad_rows_in(const std::string& path) {
  if (std::filesystem::exists(path))
    throw Error::bad_request("--rejects names " + in_quotes(path) + ", which exists. Name a new file.");
  rejects_path_ = path;
}

void RecordFile::keep(const Place& place) {
  if (!rejects_) {
    rejects_.reset(std::fopen(rejects_path_.c_str(), "wbx"));
    check_io(rejects_ != nullptr, "create", rejects_path_);
    if (reader_.header) file_.copy_row(*reader_.header, *rejects_);
  }
  file_.copy_row(place, *rejects_);
  check_io(std::fflush(rejects_.get()) == 0 && std::ferror(rejects_.get()) == 0, "write", rejects_path_);
}

void RecordFile::report_bad_row(const Place& place, std::string_view reason) {
  if (!rejects_path_.empty()) keep(place);
  if (++bad_rows_ <= kBadRowsOnTerminal || isatty(STDERR_FILENO) != 1) {
    print_message(file_.message(place, reason));
  } else if (bad_rows_ == kBadRowsOnTerminal + 1) {
    print_message("There are more bad rows. Send standard error to a file to see them all.");
  }
}

}  // namespace sectional
