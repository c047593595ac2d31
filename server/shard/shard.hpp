#pragma once

#include <functional>
#include <memory>

#include "query/index/index_failures.hpp"
#include "query/index/index_state.hpp"
#include "query/index/indexer.hpp"
#include "query/search/search_source.hpp"
#include "query/view/shard_groups.hpp"
#include "query/view/shard_rows.hpp"
#include "server/shard/write_request.hpp"
#include "storage/shard/partition_list.hpp"
#include "storage/shard/shard_snapshot.hpp"

namespace sectional {

struct OpenSearchRequest {
  Scope scope;
  std::shared_ptr<const IndexDefinition> index;
  /// The index must have every change up to this sequence. With 0 it is read as it stands.
  Sequence min_sequence = 0;
  /// Whether its queries may have terms that depend on the version of ICU.
  bool has_collation_keys = true;
};

/// Called once the mutations are on disk, or with the error if none was. It runs on any thread, and must be brief.
using ApplyCallback = std::function<void(const std::optional<Error>&)>;

/// What a compaction does. Each erases the attachments that only old revisions have, and the records of the purges that
/// every index has seen.
struct Compaction {
  /// If set, the compaction also cuts revision histories to this length, erases all old revisions' bodies, and rewrites
  /// the shard's files.
  std::optional<std::uint64_t> revs_limit;
};

struct IndexStatus {
  IndexState state;
  IndexActivity activity;
  /// About how many documents the index has yet to read.
  std::uint64_t backlog = 0;
  /// If the index lacks some of the shard's changes, the sequence up to which it has them all.
  std::optional<Sequence> stale_at;
  /// How many documents are in the shards on which the index's first build has not ended. Nothing
  /// once it has ended on all.
  std::optional<std::uint64_t> unbuilt_documents;

  /// Adds another shard's counts and times.
  IndexStatus& operator+=(const IndexStatus& other);
};

/// Lowers `oldest` to `other`, ignoring whichever has no value. It combines the `stale_at` of several shards.
void keep_oldest(std::optional<Sequence>& oldest, std::optional<Sequence> other);

/// What the server reads of a shard, in plain requests and replies, so that a shard may be here or on a peer.
/// Any thread may call it. A method blocks only as far as its budget allows.
class Shard {
 public:
  virtual ~Shard() = default;

  /// The document at its winning revision, deleted or not.
  virtual std::optional<Document> read_winner(std::string_view id, LargeBodies large, Budget& budget) = 0;
  std::optional<Document> document(std::string_view id, Budget& budget) {
    return read_winner(id, LargeBodies::read, budget);
  }
  virtual RevisionsReply revisions(const RevisionsRequest& request, Budget& budget) = 0;
  virtual std::optional<LocalRecord> local_document(const Scope& owner, std::string_view id, Budget& budget) = 0;
  /// The blob that holds the bytes of the document's attachment with this digest, if there is one.
  virtual std::optional<Blob> blob(std::string_view id, std::string_view digest, Budget& budget) = 0;
  /// One chunk of a blob's bytes. Throws `not_found` if the blob has been erased.
  virtual std::string chunk(const Blob& blob, std::uint64_t number, Budget& budget) = 0;
  virtual Counters counters(const Scope& scope, Budget& budget) = 0;
  virtual std::uint64_t bytes_on_disk(Budget& budget) = 0;
  virtual std::vector<PartitionRow> partitions(const PartitionsRequest& request, Budget& budget) = 0;
  /// Whether an atomic batch has ever been written to the shard.
  virtual bool has_batches() const = 0;

  /// `rows`, `groups` and `open_search` throw `IndexBehind` if the index has not reached the request's `min_sequence`.
  virtual RowsReply rows(const std::shared_ptr<const RowsRequest>& request, Budget& budget) = 0;
  virtual GroupsReply groups(const std::shared_ptr<const GroupsRequest>& request, Budget& budget) = 0;
  virtual std::unique_ptr<search::SearchShard> open_search(const OpenSearchRequest& request, Budget& budget) = 0;
  virtual std::unique_ptr<RowStream> changes(const ChangesRequest& request, Budget& budget) = 0;

  /// Hurries an index, and calls back once it has the shard's changes up to `sequence`, has failed, or is gone. There
  /// is no call if the caller has released `callback` by then.
  virtual void await_index(IndexId index, Sequence sequence, const std::shared_ptr<IndexCallback>& callback) = 0;
  virtual IndexStatus index_status(IndexId index, Budget& budget) = 0;
  virtual IndexFailures index_failures(IndexId index, Budget& budget) = 0;
  /// As `mango::describe_duplicates`, for the index of that `unique_index_source`, once it has all the shard's changes.
  /// Throws `IndexBehind` if that takes more than a moment.
  virtual std::string duplicates(const std::string& source, Budget& budget) = 0;

  /// The mutations that rebuild the shard. The budget must have a `ReadSnapshot`.
  virtual std::unique_ptr<MutationStream> snapshot(SnapshotKind kind, Budget& budget) = 0;
  /// The committed mutations that follow position `after` in the shard's log. It is whole during a resharding.
  virtual std::unique_ptr<MutationStream> log(std::uint64_t after, Budget& budget) = 0;
  virtual std::uint64_t log_end(Budget& budget) = 0;
};

/// A callback to share among `count` calls of `Shard::await_index`. It calls `done` once: with the first error, or when
/// all waits have ended.
std::shared_ptr<IndexCallback> after_all(std::size_t count, IndexCallback done);

/// Blocks until an index has the shards' changes up to `sequence`. Returns the error if it fails on any shard. It calls
/// `check` ten times a second, which may end the wait by throwing.
std::optional<Error> wait_for_index(const std::vector<Shard*>& shards, IndexId index, Sequence sequence,
                                    const std::function<void()>& check);

}  // namespace sectional
