#pragma once

#include <functional>
#include <string_view>

#include "base/json/json_view.hpp"
#include "cli/records/csv_layout.hpp"
#include "cli/records/input_file.hpp"

namespace sectional {

/// Where the records of a file go, each with its place. The views last for the call.
struct RecordSink {
  /// The record is a JSON object.
  std::function<void(const Place&, JsonView)> record;
  /// A row that makes no record, with the reason as a sentence. Reading goes on after it.
  std::function<void(const Place&, std::string_view)> bad_row;
};

struct RecordReader {
  /// Reads the file from its first record to its last, each time it is called. Throws where it cannot go on.
  std::function<void(const RecordSink&)> read;
  /// The line that the rows cannot be read without, if there is one.
  std::optional<Place> header;
  /// Whether the records are the revisions in a file of couchbackup, so that several may have one id.
  bool has_revisions = false;
};

/// A reader for the layout that the file turns out to have: JSON Lines, arrays of objects, objects one after another,
/// a `{"docs": [...]}` body, an `_all_docs` answer, or what couchbackup or mongoexport writes. The file must outlive
/// it.
RecordReader json_reader(InputFile& file);

/// A reader that makes a record of each row of a table. Making it reads the file once, to learn each column's type, and
/// prints what is doubtful. The file must outlive it.
RecordReader csv_reader(InputFile& file, const CsvHints& hints);

}  // namespace sectional
