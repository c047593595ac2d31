#pragma once

#include <cstdint>
#include <ctime>
#include <deque>
#include <optional>
#include <string>

namespace sectional::replicator {

enum class JobState { pending, running, crashing, completed, failed };

/// The document that asks for a job.
struct DocumentKey {
  std::string database;
  std::string id;

  auto operator<=>(const DocumentKey&) const = default;
};

struct JobEvent {
  /// `added`, `started`, `stopped` or `crashed`.
  std::string type;
  std::time_t time = 0;
  std::string reason;
};

/// What may be shown of a job, or of the document of one that has ended. It holds no credentials.
struct JobStatus {
  /// The job's id. It is empty once the job has ended.
  std::string id;
  /// Nothing for a job from `_replicate`.
  std::optional<DocumentKey> document;
  std::optional<std::string> user;
  /// The labels of the two endpoints. They are empty for a document that cannot be read as a replication.
  std::string source;
  std::string target;
  bool continuous = false;

  JobState state = JobState::pending;
  /// A JSON object with its progress or its `error`, or empty.
  std::string info;
  /// How often the job has failed since it last ran well.
  std::uint64_t error_count = 0;
  /// Newest first.
  std::deque<JobEvent> history;
  std::time_t start_time = 0;
  std::time_t last_updated = 0;
};

}  // namespace sectional::replicator
