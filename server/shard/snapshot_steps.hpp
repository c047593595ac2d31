#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "storage/shard/mutation.hpp"

namespace sectional {

/// Cuts a shard's snapshot into parts that can each commit by themselves.
class SnapshotSteps {
 public:
  struct Step {
    std::vector<Mutation> mutations;
    std::size_t bytes = 0;
    std::uint64_t documents = 0;
  };

  explicit SnapshotSteps(std::unique_ptr<MutationStream> snapshot)
      : snapshot_(std::move(snapshot)), next_(snapshot_->next()) {}

  bool is_done() const { return !next_; }

  /// The next part, of about `bytes` bytes.
  Step next(std::size_t bytes) {
    Step step;
    for (Sequence last = 0; next_;) {
      // A document's leaves all have its sequence, and must commit together.
      const auto sequence = sequence_of(*next_);
      const bool continues = sequence != 0 && sequence == std::exchange(last, sequence);
      if (!continues && step.bytes >= bytes) break;
      if (sequence != 0 && !continues) ++step.documents;
      step.bytes += bytes_of(*next_);
      step.mutations.push_back(*std::exchange(next_, snapshot_->next()));
    }
    return step;
  }

 private:
  std::unique_ptr<MutationStream> snapshot_;
  std::optional<Mutation> next_;
};

}  // namespace sectional
