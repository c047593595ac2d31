#pragma once

#include "server/shard/shard.hpp"

// Erasing what a local shard no longer needs. Every function blocks.

namespace sectional {

/// Commits mutations on the shard's primary, or throws.
using ApplyAndWait = std::function<void(std::vector<Mutation>)>;

void compact_shard(const ApplyAndWait& apply, const ShardStore& store, Compaction kind, std::atomic<bool>& cancelled);

/// Erases the kept answers of a partition, or of the whole shard, that were given before a time.
void forget_answers(const ApplyAndWait& apply, const ShardStore& store, const Scope& partition, WallTime given_before,
                    const std::atomic<bool>& cancelled);

/// Erases all but the latest `kept` of the `PurgeRecord`s of a partition, or of the whole shard. Returns whether there
/// were any to erase.
bool trim_purge_records(const ApplyAndWait& apply, const ShardStore& store, const Scope& partition, std::uint64_t kept);

/// Erases the ids that are kept for the indexes, of the purges up to a sequence. No index may need them any more.
void forget_purges(const ShardStore& store, Sequence through);

/// Call it only while the shard is being opened, when no upload is in progress.
void erase_unfinished_uploads(const ShardStore& store);

}  // namespace sectional
