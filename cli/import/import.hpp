#pragma once

#include <optional>
#include <string>

#include "cli/common/server_url.hpp"
#include "cli/records/record_file.hpp"

namespace sectional {

/// The arguments of `sectional import`.
struct ImportOptions {
  FileOptions file;
  ServerUrl url;
  std::string database;
  /// The fields that make the partition key, as `FIELD[,FIELD]`.
  std::optional<std::string> partition_by;
  std::optional<std::string> id;
  bool overwrite = false;
};

/// Stores a file's records as documents. Returns the exit status, which is 1 after bad rows.
int import_file(const ImportOptions& options);

}  // namespace sectional
