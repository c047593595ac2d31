#pragma once

#include <functional>
#include <string_view>

#include "base/json/json_view.hpp"
#include "cli/records/csv_layout.hpp"
#include "cli/records/input_file.hpp"

namespace sectional {

/// Where the records of a file go, each with the line that it starts on. The views last for the call.
struct RecordSink {
  /// The record is a JSON object.
  std::function<void(Line, JsonView)> record;
  /// A row that makes no record, with the reason as a sentence. Reading goes on after it.
  std::function<void(Line, std::string_view)> bad_row;
};

/// Reads a file from its first record to its last, each time it is called. Throws where it cannot go on.
using RecordReader = std::function<void(const RecordSink&)>;

/// A reader for the layout that the file turns out to have: JSON Lines, arrays of objects, objects one after another,
/// a `{"docs": [...]}` body, or an `_all_docs` answer. The file must outlive it.
RecordReader json_reader(InputFile& file);

/// A reader that makes a record of each row of a table. Making it reads the file once, to learn each column's type, and
/// prints what is doubtful. The file must outlive it.
RecordReader csv_reader(InputFile& file, const CsvHints& hints);

}  // namespace sectional
