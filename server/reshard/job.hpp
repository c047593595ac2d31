#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/time_source.hpp"
#include "model/routing.hpp"

namespace sectional {

enum class ReshardState { waiting, running, stopped, completed, failed };
/// How far a running job has got.
enum class ReshardStep { waiting, copying, indexing, catching_up, completed };

/// CouchDB's names for the states and the steps.
std::string_view state_name(ReshardState state);
std::string_view step_name(ReshardStep step);

struct JobEvent {
  /// In seconds since 1970.
  std::int64_t time = 0;
  /// The name of a state or a step.
  std::string type;
  std::string detail;
};

/// A change of a database's shards, as it is saved and shown.
struct ReshardJob {
  std::string id;
  std::string database;
  std::string uuid;
  std::int64_t created = 0;
  /// The one shard that a split replaces, or every hash for a resize.
  HashRange source = HashRange::all();
  /// How many equal shards a resize makes, or 0 for a split.
  std::uint32_t count = 0;
  /// The name of the node that runs it, that ran it last, or that is expected to. Empty in a job of format 1.
  std::string node;

  ReshardState state = ReshardState::waiting;
  ReshardStep step = ReshardStep::waiting;
  /// Why it stopped or failed.
  std::string reason;
  /// The oldest first, and never empty.
  std::vector<JobEvent> history;
  /// The progress of the initial copy.
  std::uint64_t documents_copied = 0;
  std::uint64_t documents = 0;

  std::vector<HashRange> targets() const;
  /// From 0 to 100. The initial copy makes up the first 80.
  std::uint64_t percent_done() const;
  bool has_ended() const { return state == ReshardState::completed || state == ReshardState::failed; }
  void enter(ReshardState next, const TimeSource& time, std::string why = {});
  void enter(ReshardStep next, const TimeSource& time);

  /// Its record, which is JSON and lacks the id.
  std::string saved() const;
  static ReshardJob load(std::string id, std::string_view saved);
};

}  // namespace sectional
