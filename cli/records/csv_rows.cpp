#include "cli/records/csv_rows.hpp"

#include <csv.h>

#include <algorithm>

#include "base/text.hpp"

namespace sectional {
namespace {

/// As many columns as a spreadsheet has.
constexpr std::size_t kMaxColumns = 16'384;
constexpr std::size_t kParserGrowthBytes = 64 * 1024;

/// What libcsv's callbacks see.
struct RowInProgress {
  CsvRow& row;
  bool complete = false;

  static void add_cell(void* text, std::size_t size, void* self) {
    auto& row = static_cast<RowInProgress*>(self)->row;
    if (row.cells.size() == kMaxColumns) {
      row.fault = "The row has more than the limit of 16,384 cells.";
    } else {
      row.cells.emplace_back(std::string_view(static_cast<const char*>(text), size));
    }
  }
  static void end(int /*terminator*/, void* self) { static_cast<RowInProgress*>(self)->complete = true; }
};

void destroy(csv_parser* parser) {
  csv_free(parser);
  delete parser;
}

}  // namespace

CsvRows::CsvRows(InputFile& file, char delimiter) : file_(file), parser_(new csv_parser{}, destroy) {
  csv_init(parser_.get(), 0);
  csv_set_delim(parser_.get(), static_cast<unsigned char>(delimiter));
  csv_set_blk_size(parser_.get(), kParserGrowthBytes);
  if (delimiter == '\t') csv_set_space_func(parser_.get(), [](unsigned char next) -> int { return next == ' '; });
}

bool CsvRows::next(CsvRow& row) {
  for (row.follows_blank = false; file_.peek() != EOF; row.follows_blank = true) {
    take_row(row);
    row.end_offset = file_.position().offset;
    const auto has_value = [](const std::string& cell) { return !trim(cell).empty(); };
    if (!row.fault.empty() || std::ranges::any_of(row.cells, has_value)) return true;
  }
  return false;
}

void CsvRows::take_row(CsvRow& row) {
  row.start = file_.position();
  file_.take_line(line_);
  const auto second_line = file_.position();
  begin_row(row, Quotes::strict);
  auto progress = parse_line(row);
  if (progress == Progress::stray_quote) {
    // A stray quote, as in `5" nail`, is read leniently. That is kept to one line, so it cannot swallow other rows.
    begin_row(row, Quotes::lenient);
    progress = parse_line(row);
  } else {
    while (progress == Progress::inside_quotes && file_.position().offset - row.start.offset <= kMaxRecordBytes &&
           file_.take_line(line_)) {
      progress = parse_line(row);
    }
  }
  if (progress != Progress::complete) {
    row.fault = "A quote is opened and not closed. Inside a quoted cell, write a quote twice.";
    file_.seek(second_line);
  }
}

void CsvRows::begin_row(CsvRow& row, Quotes quotes) {
  row.cells.clear();
  row.fault = {};
  csv_set_opts(parser_.get(), CSV_REPALL_NL | (quotes == Quotes::strict ? CSV_STRICT : 0));
  csv_fini(parser_.get(), nullptr, nullptr, nullptr);
}

CsvRows::Progress CsvRows::parse_line(CsvRow& row) {
  if (line_.size() > kMaxRecordBytes) {
    row.fault = kRecordTooLarge;
    return Progress::complete;
  }
  RowInProgress state{row};
  for (const std::string_view text : {std::string_view(line_), std::string_view("\n")}) {
    const auto taken =
        csv_parse(parser_.get(), text.data(), text.size(), RowInProgress::add_cell, RowInProgress::end, &state);
    if (taken == text.size()) continue;
    if (csv_error(parser_.get()) != CSV_EPARSE) throw std::bad_alloc();
    return Progress::stray_quote;
  }
  return state.complete ? Progress::complete : Progress::inside_quotes;
}

}  // namespace sectional
