#pragma once

#include <cstdint>
#include <string>

#include "cli/common/commands.hpp"
#include "cli/records/record_reader.hpp"

namespace sectional {

/// A JSON, JSON Lines or CSV file, read as a stream of JSON objects. Memory follows the largest record, not the file.
class RecordFile {
 public:
  /// Detects the format and the layout, and prints what it had to assume. Throws if the file is too ambiguous.
  explicit RecordFile(const FileOptions& options);
  RecordFile(const RecordFile&) = delete;
  RecordFile& operator=(const RecordFile&) = delete;

  const InputFile& input() const { return file_; }
  bool has_revisions() const { return reader_.has_revisions; }

  /// Reads the whole file, under a progress bar with this label. It may be called again.
  void read(const std::string& label, const RecordSink& sink);

  /// Prints why a row is left out, and counts it. On a terminal, only the first few bad rows are printed.
  void report_bad_row(const Place& place, std::string_view reason);
  /// From now on, bad rows are also copied to a new file at `path`, which the first of them creates. Throws if
  /// something is there already.
  void keep_bad_rows_in(const std::string& path);
  std::uint64_t bad_rows() const { return bad_rows_; }

 private:
  void keep(const Place& place);

  InputFile file_;
  RecordReader reader_;
  std::uint64_t bad_rows_ = 0;
  std::string rejects_path_;
  OpenFile rejects_{nullptr, std::fclose};
};

}  // namespace sectional
