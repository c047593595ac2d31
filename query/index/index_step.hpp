#pragma once

#include <cstddef>

#include "query/index/definition.hpp"
#include "query/index/index_state.hpp"

namespace sectional {

/// Moves one shard's index forward by at most `max_documents`, and commits the rows with the state that it returns.
/// It blocks. Only one step of an index runs on a shard at a time.
IndexState advance_index(const ShardStore& store, const IndexDefinition& definition, std::size_t max_documents);

/// Erases all that an index has stored in a shard. The state goes first, so whatever a crash leaves behind is ignored.
void erase_index(const ShardStore& store, IndexId index);

}  // namespace sectional
