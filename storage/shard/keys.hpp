#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/time_source.hpp"
#include "model/ids.hpp"
#include "model/revision.hpp"

/// Every stored key of a shard. Each starts with the shard's id as a fixed64; `scope` stands for nothing, or for a
/// partition key and a colon.
///
///     documents  shard 'd' id                       the winning revision, its body and the revision tree
///                shard 't' id                       the same for a deleted document: see `Tombstone`
///                shard 'c' sized(id) revision       the body of another leaf, or of a large winner
///                shard 'h' sized(id) fixed64(n)     a segment of a document's older revisions
///                shard 'l' sized(scope) id          a local document
///                shard 'i' sized(scope) key         the answer that is kept for an idempotency key
///                shard 'u' partition key            a `PartitionUsage`
///                shard 'r' id fixed64(sequence)     the revision that was purged there, for `_purged_infos`
///     history    shard sized(id) revision           the body of a revision that is no longer a leaf
///     changes    shard 'n' partition key, if any    counters
///                shard 'm' fixed64(position)        only in format 1: a mutation that resharding had yet to copy
///                shard 'e' fixed64(position)        an entry of a replica's log: see `cluster::StoredLog`
///                shard 'a'                          the last entry of that log that is applied
///                shard 's' fixed64(sequence)        the id of the document whose latest change that is
///                shard 'p' scope fixed64(sequence)  the same, by partition
///                shard 'x' fixed64(sequence)        the id of a document that was purged there, for the indexes
///                shard 'q' fixed64(time) fixed64(sequence)  the id of a tombstone of that time and sequence
///                shard 'c' id                       the id of a live document that has conflicts
///     indexes    shard fixed64(index) part ...      see `IndexPart`
///
/// `storage/shard/blobs.hpp` lists the keys of the attachments family.
namespace sectional::keys {

std::string shard(ShardId shard);
/// How a scope is written in a key.
std::string scope(const Scope& scope);

std::string documents(ShardId shard);
std::string tombstones(ShardId shard);
std::string tombstones_by_time(ShardId shard);
std::string tombstone_by_time(ShardId shard, WallTime time, Sequence sequence);
std::string conflicted(ShardId shard);
std::string conflict_bodies(ShardId shard);
std::string conflict_body(ShardId shard, std::string_view id, const Revision& revision);
std::string old_body(ShardId shard, std::string_view id, const Revision& revision);
std::string old_bodies(ShardId shard, std::string_view id);
std::string ancestries(ShardId shard);
std::string ancestry_segment(ShardId shard, std::string_view id, std::uint64_t number);
std::string answers(ShardId shard);
std::string answers(ShardId shard, const Scope& scope);
std::string usage(ShardId shard, const Scope& scope = {});
std::string purge_records(ShardId shard);
/// The id and the sequence in what follows `purge_records` in a key. Throws `data_corruption`.
std::pair<std::string_view, Sequence> split_purge_record(std::string_view key);
std::string local_documents(ShardId shard);
std::string local_documents(ShardId shard, const Scope& scope);
std::string counters(ShardId shard, const Scope& scope);
std::string changes(ShardId shard, const Scope& scope);
/// The prefix that the changes of all partitions share.
std::string partition_changes(ShardId shard);
std::string purges(ShardId shard);
std::string format_1_log(ShardId shard);
std::string entries(ShardId shard);
std::string applied_entry(ShardId shard);
std::string sequence(Sequence sequence);
/// A time as it sorts in a key. All times before 1970 count as its first.
std::string time(WallTime time);

enum class IndexPart : char {
  /// How far the index has got. The key ends here.
  state = 's',
  /// An index's rows. The key goes on with the scope and the row's key.
  rows = 'r',
  /// The keys of a document's rows. The key goes on with the document's id.
  keys_of_document = 'k',
  /// The nodes of the summary trees. The key goes on with the scope and the node's number.
  summary = 't',
  /// Why a document has no rows: its sequence as a varint, and the error. The key goes on with the document's id.
  failures = 'f',
  /// Records of `CountDelta`s, for `kDocumentCounts` only. The key goes on with a sequence.
  deltas = 'y',
};

/// The built-in index that counts live documents by range of id.
inline constexpr IndexId kDocumentCounts{1};

std::string index(ShardId shard, IndexId index);
std::string index(ShardId shard, IndexId index, IndexPart part);

}  // namespace sectional::keys
