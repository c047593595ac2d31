#pragma once

#include <optional>
#include <string>
#include <variant>

#include "model/ids.hpp"
#include "model/revision.hpp"
#include "storage/shard/blobs.hpp"
#include "storage/shard/partition_usage.hpp"
#include "storage/shard/records.hpp"

// A mutation is a change that has been validated and will be applied. It is plain data, and applying the same mutations
// in the same order to two replicas of a shard leaves them the same.

namespace sectional {

/// Merges a revision into a document's tree.
struct RevisionMutation {
  std::string id;
  RevisionPath path;
  bool deleted = false;
  std::string body;
  Sequence sequence = 0;
  std::uint64_t revs_limit = 0;
  /// The blobs of the body's attachments that the document does not have yet.
  std::vector<NewBlob> blobs;
  /// Whether the revision is part of an atomic batch.
  bool in_batch = false;
  /// In a snapshot, the time of a tombstone. Otherwise there is none, and the commit's time counts.
  WallTime time;
  /// Whether the body of the leaf that it replaces goes at once, and not at the next compaction.
  bool drops_old_body = false;
};

/// Removes a leaf, and the document with its last leaf. Only a `PurgeRecord` is left.
struct PurgeMutation {
  std::string id;
  Revision leaf;
  Sequence sequence = 0;
  /// Whether the leaf's attachments are left for a later sweep.
  bool sweeps_later = false;
};

/// Writes the record of a purge, as a snapshot does, or without a revision erases it. A `PurgeMutation` writes its own.
struct PurgeRecord {
  std::string id;
  Sequence purged_at = 0;
  /// Empty, or the revision as text.
  std::string revision;
};

/// Removes a whole document without a trace.
struct EraseDocument {
  std::string id;
  /// It is 0 for a tombstone, whose removal changes nothing that an index has or a feed could show.
  Sequence sequence = 0;
  /// Whether the document's attachments are left for a later sweep.
  bool sweeps_later = false;
};

/// Writes a local document, or without a record deletes it.
struct LocalMutation {
  Scope owner;
  std::string id;
  std::optional<LocalRecord> record;
};

/// Keeps the answer to a write with an idempotency key, in the place of any earlier one.
struct KeepAnswer {
  /// The partition of the write, if it has one.
  Scope owner;
  std::string key;
  KeptAnswer kept;
};

/// Erases a kept answer, unless a later one has taken its place.
struct ForgetAnswer {
  Scope owner;
  std::string key;
  /// As in the `KeptAnswer`.
  std::uint32_t hash = 0;
  WallTime time;
};

/// Adds to a partition's usage. The owner is never empty.
struct CountUsage {
  Scope owner;
  PartitionUsage usage;
  /// Set in a snapshot. The stored counts are then raised to these, so that restoring it twice does no harm.
  bool is_total = false;
};

struct ForgetUsage {
  Scope owner;
};

struct UploadChunk {
  std::string blob_name;
  std::uint64_t number = 0;
  std::string bytes;
  /// The session of the node that receives the upload, with which the upload ends. It is 0 in snapshots and backups.
  std::uint64_t uploader = 0;
};

struct AbandonUpload {
  std::string blob_name;
};

/// Erases a document's old bodies, and the attachments that none of its leaves has.
struct SweepDocument {
  std::string id;
};

/// Erases the old bodies of all documents.
struct DiscardHistory {};

/// Forgets a document's revisions that are not among the newest `revs_limit` of some leaf. It takes no sequence.
struct StemDocument {
  std::string id;
  std::uint64_t revs_limit = 0;
};

// The next four occur in a shard's snapshot, where they recreate state that earlier mutations left behind.

struct AddBlob {
  std::string id;
  NewBlob blob;
};

struct AddOldBody {
  std::string id;
  Revision revision;
  RevisionBody body;
};

struct MarkForSweep {
  std::string id;
};

/// Adds past purges to the counters. A purge may have taken a sequence that no document has any more.
struct CountPurges {
  Scope partition;
  /// Routes the mutation if it has no partition: any hash of the shard that counted the purges.
  std::uint32_t hash = 0;
  std::uint64_t purges = 0;
  Sequence last_sequence = 0;
  Sequence erased_through = 0;
};

/// The order of the alternatives is part of the stored format.
using Mutation = std::variant<RevisionMutation, PurgeMutation, LocalMutation, UploadChunk, AbandonUpload, SweepDocument,
                              DiscardHistory, AddBlob, AddOldBody, MarkForSweep, CountPurges, StemDocument,
                              EraseDocument, KeepAnswer, ForgetAnswer, CountUsage, ForgetUsage, PurgeRecord>;

/// The hash that routes the mutation to its shard. Throws `std::logic_error` for `DiscardHistory`, which has none.
std::uint32_t routing_hash_of(const Mutation& mutation, bool partitioned);
/// The mutation's sequence, or 0 for a kind that takes none.
Sequence sequence_of(const Mutation& mutation);
/// Whether the mutation only removes stored data.
bool is_erasure(const Mutation& mutation);
/// Estimates the mutation's size in memory.
std::size_t bytes_of(const Mutation& mutation);

/// Mutations that are read lazily, on a budget that must outlive the stream. One thread uses it at a time.
class MutationStream {
 public:
  virtual ~MutationStream() = default;
  /// Returns nothing at the end of the stream.
  virtual std::optional<Mutation> next() = 0;
  /// In a shard's log, the position of the mutation that `next` returned last. In a snapshot, 0.
  virtual std::uint64_t position() const { return 0; }
};

}  // namespace sectional
