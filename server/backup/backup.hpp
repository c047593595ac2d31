#pragma once

#include <memory>

#include "query/result_writer.hpp"
#include "server/read/query_source.hpp"

namespace sectional {

/// Streams as frames everything whose routing hash is in the range, all from one snapshot.
std::unique_ptr<ResultWriter> open_backup(QuerySource& source, HashRange range, SnapshotKind kind);

/// Stores whole frames, given in the order of their backup, under new sequences. Neither validation functions nor the
/// size limits apply. Throws `bad_request` for a malformed frame, before it stores any. It blocks.
void restore_frames(Database& database, std::string_view frames, Budget& budget);

}  // namespace sectional
