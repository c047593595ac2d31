#pragma once

#include <cstddef>

#include "query/index/definition.hpp"
#include "query/index/index_state.hpp"

namespace sectional {

/// What a step has made of one index.
struct StepResult {
  IndexState state;
  /// The lowest key of the rows that the step has added or changed, if it has any.
  std::optional<std::string> lowest_written;
};

/// Moves one shard's index forward by at most `max_documents`, and commits the rows with the state that it returns.
/// It blocks. Only one step of an index runs on a shard at a time.
StepResult advance_index(const ShardStore& store, const IndexDefinition& definition, std::size_t max_documents);

/// Runs `renew_separators` on the summary tree of a global index, if it has one. No step may run meanwhile.
void renew_index_separators(const ShardStore& store, const IndexDefinition& definition);

/// Erases all that an index has stored in a shard. The state goes first, so whatever a crash leaves behind is ignored.
void erase_index(const ShardStore& store, IndexId index);

}  // namespace sectional
