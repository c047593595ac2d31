#pragma once

#include "cli/records/record_reader.hpp"

namespace sectional {

/// A reader for the layout that the file turns out to have: JSON Lines, arrays of objects, objects one after another,
/// a `{"docs": [...]}` body, or an `_all_docs` answer. The file must outlive it.
RecordReader json_reader(InputFile& file);

}  // namespace sectional
