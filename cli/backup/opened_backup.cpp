#include "cli/backup/opened_backup.hpp"

#include "base/timestamp.hpp"
#include "config/secrets.hpp"

namespace sectional {
namespace {

backups::DestinationOptions destination_of(const FromOptions& options) {
  const auto or_variable = [](const std::string& given, const std::string& variable, const char* otherwise) {
    return given.empty() ? secret_from_environment(variable).value_or(otherwise) : given;
  };
  return {options.location, or_variable(options.s3_endpoint, "AWS_ENDPOINT_URL", ""),
          or_variable(options.s3_region, "AWS_REGION", "us-east-1")};
}

}  // namespace

OpenedBackup::OpenedBackup(const FromOptions& options)
    : archive(backups::open_destination(destination_of(options), {}), backups::Archive::read_key(options.key_file)) {}

std::string windows_text(const std::vector<backups::Window>& windows) {
  std::string text;
  for (const auto& [from, to] : windows)
    text += (text.empty() ? "" : ", and ") + timestamp_text(from) + " to " + timestamp_text(to);
  return text;
}

}  // namespace sectional
