#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "model/routing.hpp"
#include "server/backup/archive/records.hpp"

namespace sectional {

/// The frames of one range of hashes, as `GET /{db}/_backup` gives them.
struct BackupFile {
  HashRange range;
  std::uint64_t bytes = 0;
  /// In hexadecimal.
  std::string sha256;
  /// Whether the file holds the local documents rather than all the others.
  bool is_local = false;

  std::string name() const { return is_local ? "local.shard" : range.text() + ".shard"; }
};

/// Lists what a backup's folder holds. The manifest is written last, so a folder without one is not a finished backup.
struct Manifest {
  static constexpr const char* kFileName = "manifest.json";

  /// Its `copies` are not saved.
  backups::Description description;
  /// The database's `instance_start_time`.
  std::string instance;
  /// The shards' files in the order of their ranges, which do not overlap.
  std::vector<BackupFile> files;
  /// The local documents. They are saved first and restored last, so no replication's checkpoint is ahead of the data.
  BackupFile local{HashRange::all(), 0, "", true};

  bool covers_all_hashes() const;

  /// The manifest as JSON, with a checksum of its own contents.
  std::string text() const;
  /// `parse` and `read` throw a `bad_request` that says what is missing or damaged.
  static Manifest parse(std::string_view text);
  static Manifest read(const std::filesystem::path& folder);
};

}  // namespace sectional
