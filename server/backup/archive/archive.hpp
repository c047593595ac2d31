#pragma once

#include <atomic>
#include <functional>

#include "base/error.hpp"
#include "base/time_source.hpp"
#include "server/backup/destination/destination.hpp"

namespace sectional::backups {

/// One mutation, as a file of mutations has it.
struct Change {
  /// The routing hash by which it is found, or 0 in a database that is not partitioned.
  std::uint32_t hash = 0;
  /// The position and the commit time of its entry. Both are 0 in a snapshot.
  std::uint64_t position = 0;
  WallTime time;
  /// A log entry's payload with just this mutation.
  std::string_view payload;
};

/// One server's files in a destination. All are compressed, and either encrypted or checksummed together with their
/// names, so a file that is damaged, renamed or another server's is noticed: reading it throws `data_corruption`. The
/// destination's marker file says whose it is. Any thread may call it, and every method blocks.
class Archive {
 public:
  static constexpr const char* kMarker = "sectional-backup.json";

  /// The key in a file, or nothing if `file` is empty. Throws if it cannot be read or is too short.
  static std::optional<std::string> read_key(const std::string& file);
  /// Makes the destination this server's, unless it is some server's already.
  static void claim(Destination& destination, const std::string& server, const std::optional<std::string>& key);
  static bool is_claimed(Destination& destination);
  /// For a backup that was in a destination and is not now.
  static Error gone();

  /// Throws `bad_request` if the destination has no backup, or the key is not the backup's.
  Archive(std::shared_ptr<Destination> destination, std::optional<std::string> key);

  /// The uuid of the server whose backup it is.
  const std::string& server() const { return server_; }
  /// Tells it from the same server's other backups.
  const std::string& id() const { return id_; }
  /// Throws if the marker has gone or changed since the archive was opened.
  void require_same_marker() const;
  std::uint64_t bytes_read() const { return bytes_read_; }
  std::uint64_t bytes_written() const { return bytes_written_; }

  /// The names are whole, as the other methods take them.
  std::vector<Destination::File> list(const std::string& folder) const;
  void remove(const std::string& name) const { destination_->remove(path_of(name)); }

  void write(const std::string& name, std::string_view text) const;
  std::optional<std::string> find(const std::string& name) const;
  /// Throws `data_corruption` if the file is missing.
  std::string read(const std::string& name) const;

  /// Writes the changes in blocks by their hashes. Those of one hash keep their order. Returns the file's size.
  std::uint64_t write_changes(const std::string& name, std::vector<Change> changes) const;
  /// Calls `use` with the file's changes. With a `hash`, it reads only the blocks that may have changes of that hash.
  void read_changes(const std::string& name, std::optional<std::uint32_t> hash,
                    const std::function<void(const Change&)>& use) const;

 private:
  std::string path_of(const std::string& name) const { return server_ + '/' + name; }
  std::string read_bytes(const std::string& name, std::uint64_t offset, std::uint64_t length) const;
  void write_bytes(const std::string& name, std::string_view bytes) const;
  /// `part` tells a file's blocks apart.
  std::string wrap(const std::string& name, std::string_view part, std::string_view plain) const;
  std::string unwrap(const std::string& name, std::string_view part, std::string_view stored) const;

  const std::shared_ptr<Destination> destination_;
  const std::optional<std::string> key_;
  std::string marker_;
  std::string server_;
  std::string id_;
  mutable std::atomic<std::uint64_t> bytes_read_ = 0;
  mutable std::atomic<std::uint64_t> bytes_written_ = 0;
};

}  // namespace sectional::backups
