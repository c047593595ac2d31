#pragma once

#include <cstdint>
#include <filesystem>

namespace sectional {

/// The file `SYNCED` in the store: as a fixed64, a RocksDB sequence number that is known to be on disk. RocksDB cannot
/// tell a log that a power cut has torn from one that has lost acknowledged writes, and this mark can. It is written
/// after a sync and never synced itself, so it may lag behind the log but is never ahead. Any thread may call it.
class SyncedMark {
 public:
  /// A missing file counts as 0. Unless it is `read_only`, the file is created.
  SyncedMark(const std::filesystem::path& store, bool read_only);
  ~SyncedMark();
  SyncedMark(const SyncedMark&) = delete;
  SyncedMark& operator=(const SyncedMark&) = delete;

  bool is_set() const { return at_start_ > 0; }
  /// Throws `data_corruption` if a store that ends at this sequence number has lost writes.
  void require_reached(std::uint64_t sequence) const;
  void set(std::uint64_t sequence) const;

 private:
  const std::filesystem::path path_;
  const int file_;
  std::uint64_t at_start_ = 0;
};

}  // namespace sectional
