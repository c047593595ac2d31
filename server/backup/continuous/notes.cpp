#include "server/backup/continuous/notes.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <fstream>

#include "config/durable_file.hpp"

namespace sectional::backups {
namespace {

constexpr const char* kLocationFile = "location";

/// The next line, or an empty one if there is none.
std::string line_of(std::istream&& in) {
  std::string line;
  std::getline(in, line);
  return line;
}

}  // namespace

std::string Notes::location() const {
  return line_of(std::ifstream(folder_ / kLocationFile));
}

void Notes::set_location(const std::string& location) const {
  if (location == this->location()) return;
  create_durable_folder(folder_);
  replace_file(folder_ / kLocationFile, location);
}

std::string Notes::place() const {
  struct stat status{};
  const auto boot = line_of(std::ifstream("/proc/sys/kernel/random/boot_id"));
  if (boot.empty() || ::stat(folder_.c_str(), &status) != 0) return "";
  return fmt::format("{} {} {}", boot, status.st_dev, status.st_ino);
}

Notes::Kinship Notes::kinship(const std::string& archive, const std::string& writer) const {
  std::ifstream file(folder_ / archive);
  std::string earlier;
  std::string latest;
  std::string where;
  for (auto* line : {&earlier, &latest, &where}) std::getline(file, *line);
  if (writer != earlier && writer != latest) return Kinship::none;
  return !where.empty() && where == place() ? Kinship::predecessor : Kinship::ancestor;
}

void Notes::set_writers(const std::string& archive, const std::string& earlier, const std::string& writer) const {
  create_durable_folder(folder_);
  replace_file(folder_ / archive, fmt::format("{}\n{}\n{}\n", earlier, writer, place()));
}

}  // namespace sectional::backups
