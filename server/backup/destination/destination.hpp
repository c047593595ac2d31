#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace sectional::backups {

/// Where a backup is, and how to get at it.
struct DestinationOptions {
  /// A folder, or `s3://bucket/prefix`.
  std::string location;
  /// Empty for AWS.
  std::string s3_endpoint;
  std::string s3_region;
  /// If both are empty, the keys come from the environment.
  std::string s3_access_key;
  std::string s3_secret_key;

  bool is_s3() const { return location.starts_with("s3://"); }
  bool operator==(const DestinationOptions&) const = default;
};

/// A store of files, whose names are paths of ASCII letters, digits, dots and dashes. Any thread may call it. Every
/// method blocks, and throws `Error` or `std::system_error`.
class Destination {
 public:
  struct File {
    std::string name;
    std::uint64_t bytes = 0;
  };
  static constexpr std::uint64_t kToEnd = UINT64_MAX;

  virtual ~Destination() = default;

  /// The file is durable on return, and no reader ever sees a part of it.
  virtual void write(const std::string& name, std::string_view bytes) = 0;
  /// Writes the first file, unless it exists. A folder is created for it if need be, as it is for no other.
  virtual void write_first(const std::string& name, std::string_view bytes) = 0;
  /// Some of a file, which is less than `length` at its end. Nothing if there is no such file.
  virtual std::optional<std::string> read(const std::string& name, std::uint64_t offset, std::uint64_t length) = 0;
  /// All files at any depth below a folder, in no order.
  virtual std::vector<File> list(const std::string& folder) = 0;
  /// It does nothing if there is no such file.
  virtual void remove(const std::string& name) = 0;
};

std::unique_ptr<Destination> open_folder(const std::string& path);
/// A request in progress fails once `stop` is requested. Throws `bad_request` for options that are incomplete.
std::unique_ptr<Destination> open_s3(const DestinationOptions& options, std::stop_token stop);

inline std::unique_ptr<Destination> open_destination(const DestinationOptions& options, std::stop_token stop) {
  return options.is_s3() ? open_s3(options, std::move(stop)) : open_folder(options.location);
}

}  // namespace sectional::backups
