#pragma once

#include "cli/records/csv_layout.hpp"
#include "cli/records/record_reader.hpp"

namespace sectional {

/// A reader that makes a record of each row of a table. Making it reads the file once, to learn each column's type, and
/// prints what is doubtful. The file must outlive it.
RecordReader csv_reader(InputFile& file, const CsvHints& hints);

}  // namespace sectional
