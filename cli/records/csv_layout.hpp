#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/records/input_file.hpp"

namespace sectional {

/// What the user says of a table, where the file leaves it open.
struct CsvHints {
  std::optional<char> delimiter;
  std::optional<Line> header_line;
};

struct CsvLayout {
  char delimiter;
  InputFile::Position header;
  /// Distinct. A column without a name is `column_N`.
  std::vector<std::string> names;
};

/// Finds the table from the file's first rows. Says which lines it passes over, and throws where two readings are as
/// likely.
CsvLayout find_csv_layout(InputFile& file, const CsvHints& hints);

}  // namespace sectional
