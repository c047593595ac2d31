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
  Place header;
  /// The columns' names, all distinct. A column without a name is `column_N`.
  std::vector<std::string> names;
};

/// Infers the delimiter and the header from the file's first rows. Prints a message if it skips a title, and throws if
/// two interpretations are equally likely.
CsvLayout find_csv_layout(InputFile& file, const CsvHints& hints);

}  // namespace sectional
