#pragma once

#include <filesystem>
#include <string>

namespace sectional::backups {

/// What a node remembers of its backups from one start to the next, in small files beside its store. Methods that
/// change them return once that is on disk.
class Notes {
 public:
  explicit Notes(const std::filesystem::path& data_folder) : folder_(data_folder / "backup") {}

  /// Where the node has last found its backup. If that place is empty later, its disk is probably not mounted.
  std::string location() const;
  void set_location(const std::string& location) const;

  enum class Kinship {
    none,
    /// It ran on this data folder, or on one of which this is a copy, so it may still run.
    ancestor,
    /// It ran on this very folder since the machine started, so it has ended.
    predecessor,
  };
  /// How the process that wrote a heartbeat of the archive with this id is related to this one.
  Kinship kinship(const std::string& archive, const std::string& writer) const;
  /// Notes that `writer` is about to replace the heartbeat of `earlier`. With both empty, no writer is related any
  /// more.
  void set_writers(const std::string& archive, const std::string& earlier, const std::string& writer) const;

 private:
  /// Differs for a copy of the folder, and after the machine has restarted.
  std::string place() const;

  const std::filesystem::path folder_;
};

}  // namespace sectional::backups
