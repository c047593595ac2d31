#include "storage/engine/data_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>

#include "config/durable_file.hpp"

namespace sectional {
namespace {

constexpr const char* kFormatFile = "FORMAT";

}  // namespace

DataFolder::DataFolder(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code error;
  if (!std::filesystem::exists(path_ / kFormatFile, error) && std::filesystem::exists(path_ / "_dbs.couch", error)) {
    throw std::runtime_error("The data folder " + path_.string() +
                             " holds CouchDB's own files, which Sectional cannot read. Give it an empty folder, keep "
                             "CouchDB running, and copy the data with `sectional migrate`.");
  }
  error.clear();
  try {
    create_durable_folder(path_);
  } catch (const std::system_error& failure) {
    error = failure.code();
  }
  if (!error) {
    lock_ = ::open((path_ / "LOCK").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock_ < 0) error.assign(errno, std::generic_category());
  }
  if (error) throw std::system_error(error, "Cannot use the data folder " + path_.string());
  try {
    if (::flock(lock_, LOCK_EX | LOCK_NB) != 0) {
      throw std::runtime_error("The data folder " + path_.string() +
                               " is locked: it is in use by another server. Stop that one, or pass another --data.");
    }
    check_format();
  } catch (...) {
    ::close(lock_);
    throw;
  }
}

DataFolder::~DataFolder() {
  ::close(lock_);
}

unsigned read_format(const std::filesystem::path& folder) {
  const auto file = folder / kFormatFile;
  unsigned version = 0;
  std::ifstream(file) >> version;
  if (version == 0) throw std::runtime_error("Cannot read the format version in " + file.string() + ".");
  return version;
}

void write_format(const std::filesystem::path& folder) {
  replace_file(folder / kFormatFile, std::to_string(kFormatVersion) + "\n");
}

void DataFolder::check_format() const {
  if (!std::filesystem::exists(path_ / kFormatFile) && !std::filesystem::exists(store())) return write_format(path_);
  const auto version = read_format(path_);
  if (version > kFormatVersion) {
    throw std::runtime_error("The data folder " + path_.string() + " has format " + std::to_string(version) +
                             ", which is newer than this build's format " + std::to_string(kFormatVersion) +
                             ". Use a newer Sectional.");
  }
}

}  // namespace sectional
