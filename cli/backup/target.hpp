#pragma once

#include "cli/common/remote.hpp"
#include "model/ids.hpp"
#include "server/backup/archive/records.hpp"

namespace sectional {

/// A new or empty database that a restore fills.
class RestoreTarget {
 public:
  /// `shards` replaces the description's count.
  RestoreTarget(const DatabaseOptions& database, backups::Description description, std::optional<std::uint64_t> shards)
      : remote_(database),
        description_(std::move(description)),
        shards_(shards),
        is_audit_log_(database.name == kAuditDatabase) {}

  Remote& remote() { return remote_; }

  /// Returns whether the database exists. Throws if it exists and cannot take the backup.
  bool check();
  /// Creates the database if need be, has `send_frames` fill it, gives it its policies and its security, and says so.
  /// Expiry comes back paused, and with `pauses_replications` so do a replicator database's replications.
  void restore(const std::function<void()>& send_frames, bool pauses_replications);

 private:
  void restore_policies();
  void restore_security();

  Remote remote_;
  const backups::Description description_;
  const std::optional<std::uint64_t> shards_;
  /// The rows of an audit log are added to those that the server has.
  const bool is_audit_log_;
};

void post_frames(Remote& remote, std::string_view frames);

/// Sets a database's expiry rules as paused, and says how to resume them. `rules` is their array.
void pause_expiry(Remote& remote, JsonView rules);

}  // namespace sectional
