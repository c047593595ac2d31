#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cli/records/input_file.hpp"

struct csv_parser;

namespace sectional {

struct CsvRow {
  InputFile::Position start;
  std::uint64_t end_offset = 0;
  /// The cells, without the spaces around them unless those are inside quotes.
  std::vector<std::string> cells;
  /// Why the cells cannot be trusted, as a sentence. Empty if they can.
  std::string_view fault;
  /// Whether a blank row stands just above.
  bool follows_blank = false;

  Place place() const { return {start.line, 0, start.offset, end_offset}; }
};

/// Splits a file into rows of cells, from its current position. An unclosed quote spoils only the line that opens it.
class CsvRows {
 public:
  CsvRows(InputFile& file, char delimiter);

  /// Takes the next row that has any value. Returns false at the end of the file.
  bool next(CsvRow& row);

 private:
  enum class Quotes { strict, lenient };
  enum class Progress { complete, inside_quotes, stray_quote };

  void take_row(CsvRow& row);
  void begin_row(CsvRow& row, Quotes quotes);
  Progress parse_line(CsvRow& row);

  InputFile& file_;
  std::unique_ptr<csv_parser, void (*)(csv_parser*)> parser_;
  std::string line_;
};

}  // namespace sectional
