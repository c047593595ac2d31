#pragma once

#include <mutex>

#include "base/error.hpp"
#include "server/backup/archive/archive.hpp"
#include "server/backup/archive/history.hpp"

namespace sectional::backups {

/// All that an archive's catalog and heartbeats say.
struct Inventory {
  /// By the databases' uuids.
  std::map<std::string, History> databases;
  std::set<WallTime> settings_at;
  /// By the files' names.
  std::map<std::string, Heartbeat> heartbeats;
  /// The records that are damaged or missing, and files that are no records, by name. The rest is as if they were not
  /// there.
  std::map<std::string, Error> faults;
};

/// Reads an archive's inventory, and remembers the records that never change. Any thread may call it.
class InventoryReader {
 public:
  explicit InventoryReader(const Archive& archive) : archive_(archive) {}

  /// It blocks.
  Inventory read();

 private:
  void add_record(Inventory& inventory, const std::string& name);
  const std::string& content_of(const std::string& name);

  const Archive& archive_;
  std::mutex mutex_;
  /// The contents that the last call of `read` has used, and those that the one before did.
  std::map<std::string, std::string> contents_;
  std::map<std::string, std::string> earlier_contents_;
};

/// The segments that lead from a base to a moment, in order and with their sizes. The first may start before the base.
/// Throws `data_corruption` if one is missing.
std::vector<std::pair<Segment, std::uint64_t>> segments_for(const Archive& archive, const Base& base,
                                                            const Progress& progress, WallTime at);

}  // namespace sectional::backups
