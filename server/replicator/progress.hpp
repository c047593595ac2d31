#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "server/replicator/peer/refusal.hpp"

namespace sectional {
class JsonWriter;
}

namespace sectional::replicator {

/// What one run of a replication has done. The counts are of revisions, and the sequences are JSON.
struct Progress {
  std::uint64_t revisions_checked = 0;
  std::uint64_t missing_revisions_found = 0;
  std::uint64_t docs_read = 0;
  std::uint64_t docs_written = 0;
  std::uint64_t doc_write_failures = 0;
  std::uint64_t bulk_get_docs = 0;
  std::uint64_t bulk_get_attempts = 0;
  /// The failures of the runs that this one resumes. It does not try those revisions again.
  std::uint64_t earlier_write_failures = 0;
  /// The latest refusal, in this run or in those that it resumes.
  std::optional<Refusal> last_write_failure;
  std::optional<std::int64_t> changes_pending;
  /// Every change up to here has reached the target, or was refused by it.
  std::string through_seq = "0";
  std::string checkpointed_seq = "0";

  std::uint64_t total_write_failures() const { return earlier_write_failures + doc_write_failures; }

  /// Writes the members that a checkpoint's history and the scheduler's status have in common.
  void put_document_counts(JsonWriter& json) const;
  /// Writes `doc_write_failures`, including those of earlier runs, and `last_write_failure` if there is one.
  void put_failures(JsonWriter& json) const;
  /// Writes all the members of the scheduler's `info`.
  void put_members(JsonWriter& json) const;
};

}  // namespace sectional::replicator
