#pragma once

#include <optional>
#include <string>

#include "cli/common/server_url.hpp"

namespace sectional {

/// The arguments of `sectional export`.
struct ExportOptions {
  ServerUrl url;
  std::string database;
  std::optional<std::string> partition;
};

/// Prints each live document, with its attachments, as a line of JSON. Returns the exit status, which is 1 if any was
/// too large.
int export_documents(const ExportOptions& options);

}  // namespace sectional
