#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "model/routing.hpp"

namespace sectional {

/// The frames of one range of hashes, as `GET /{db}/_backup` gives them.
struct BackupFile {
  HashRange range;
  std::uint64_t bytes = 0;
  /// In hexadecimal.
  std::string sha256;
  /// Whether it has the local documents, or all others.
  bool is_local = false;

  std::string name() const { return is_local ? "local.shard" : range.text() + ".shard"; }
};

/// What a backup's folder holds. It is written last, so a folder without it is no backup.
struct Manifest {
  static constexpr const char* kFileName = "manifest.json";

  std::string database;
  /// The database's `instance_start_time`.
  std::string instance;
  bool partitioned = false;
  std::uint64_t shards = 0;
  /// These three are JSON, as their routes give it.
  std::string security;
  std::string revs_limit;
  std::string purged_infos_limit;
  /// In the order of their ranges, which do not overlap.
  std::vector<BackupFile> files;
  /// It is taken first and restored last, so that no replication's checkpoint is ahead of the documents.
  BackupFile local{HashRange::all(), 0, "", true};
  /// Of a design document that names none.
  bool global_by_default = false;

  bool covers_all_hashes() const;

  /// With a checksum of its own.
  std::string text() const;
  /// These two throw an error that names the cause.
  static Manifest parse(std::string_view text);
  static Manifest read(const std::filesystem::path& folder);
};

}  // namespace sectional
