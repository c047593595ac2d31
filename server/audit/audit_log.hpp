#pragma once

#include "server/catalog/catalog.hpp"
#include "server/shard/edit.hpp"

namespace sectional {

/// Something that was done or tried, by whom, and how it was answered.
struct AuditEvent {
  std::optional<std::string> user;
  std::string address;
  std::string action;
  std::string target;
  int status = 0;
};

struct AuditQuery {
  Direction direction = Direction::descending;
  std::uint64_t limit = 0;
  /// If set, only the rows from this time on, and only those that follow this bookmark.
  std::optional<WallTime> since;
  std::optional<std::string> bookmark;
};

struct AuditPage {
  /// The JSON of each row.
  std::vector<std::string> rows;
  /// Set if there are more.
  std::optional<std::string> bookmark;
};

/// The cluster's audit log. A row is a document of the `_audit` database, whose id starts with its time, so the log is
/// replicated, backed up and checked as any data is. Any thread may call it.
class AuditLog {
 public:
  AuditLog(const Catalog& catalog, const Settings& settings) : catalog_(catalog), settings_(settings) {}

  /// Stores the events without blocking, and calls `done` once they are on disk or have been kept for another try.
  /// Anyone can cause refusals, so of a flood of them only some are stored, each with the number that it stands for.
  void record(const std::vector<AuditEvent>& events, std::function<void()> done);

  // These two block.

  AuditPage read(const AuditQuery& query, Budget& budget) const;
  /// Sends the rows again that could not be stored, and erases some that are past `audit/retention_days`.
  void maintain();

 private:
  /// The document for an event, or nothing if it is left out. `mutex_` must be held.
  std::optional<Edit> row_of(const AuditEvent& event);
  void store(std::vector<Edit> rows, std::function<void()> done);
  void keep_for_retry(Edit row);
  WallTime oldest_kept() const;

  const Catalog& catalog_;
  const Settings& settings_;
  std::mutex mutex_;
  std::vector<Edit> unstored_;
  /// Orders this process's rows of one millisecond.
  std::uint32_t count_ = 0;
  /// When the refusals that were stored would have ended at one a second, and how many have been left out since.
  Clock::time_point refusals_paced_until_;
  std::uint64_t omitted_ = 0;
};

}  // namespace sectional
