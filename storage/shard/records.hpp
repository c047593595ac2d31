#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/time_source.hpp"
#include "model/document.hpp"
#include "model/revision_tree.hpp"

// The stored values of a shard. Decoders throw `data_corruption`.

namespace sectional {

/// What a document's record says of the segments that hold its older revisions: see `storage/shard/ancestry.hpp`.
struct Ancestry {
  /// If there are none, the record has the whole tree, and the other members are 0.
  std::uint64_t segments = 0;
  /// The nodes in the first segment, and in all of them.
  std::uint64_t first_nodes = 0;
  std::uint64_t nodes = 0;
  std::uint64_t bytes = 0;
  /// No revision in a segment has a higher generation.
  std::uint64_t top_generation = 0;
  /// The segments are not stemmed. Whoever joins them stems the tree to this limit.
  std::uint64_t revs_limit = 0;
};

/// A document with its revision tree.
///
///     flags (1 deleted, 2 has other leaves, 4 has an `Ancestry`, 8 body apart), varint sequence, the winning revision,
///     sized body or only its varint size, any ancestry as six varints, then the tree: for each node, flags (1 deleted,
///     2 leaf), varint parent + 1, the revision, and for a leaf its varint size.
///
/// A tree of one node is left out, unless the body is apart. A revision is its varint generation, then a varint of
/// twice its hash's stored length, plus one if the hash is lower-case hexadecimal and stored as the bytes that it
/// spells, then the hash.
struct DocumentRecord {
  Sequence sequence = 0;
  /// It has every leaf, but lacks the ancestors that are in the ancestry's segments.
  RevisionTree tree;
  /// The winning revision's body.
  std::string body;
  Ancestry ancestry;
  /// If not 0, `body` is empty: the body has this size, and is stored as those of the other leaves are.
  std::uint64_t bytes_apart = 0;

  /// A larger body is stored apart, so that reading ids and revisions costs the same at any size.
  static constexpr std::size_t kLargestInlineBody = 16 * 1024;

  static DocumentRecord decode(std::string_view stored);
  std::string encode() const;
};

/// Writes and reads a tree's nodes as a `DocumentRecord` has them. They take the rest of their value.
void put_revision_tree(std::string& out, const RevisionTree& tree);
RevisionTree decode_revision_tree(std::string_view stored);

/// A document whose leaves are all deleted: a varint time, then its `DocumentRecord`. Tombstones are stored apart, so
/// that a scan of the live documents does not meet them.
struct Tombstone {
  /// When its latest change was committed.
  WallTime time;
  std::string_view record;

  /// The result points into `stored`.
  static Tombstone decode(std::string_view stored);
  std::string encode() const;
};

/// An entry in a list of changes. It may hold the document's only leaf, so that a feed need not read the document.
///
///     the id alone, or else: the byte 0xFF, which no id has, flags (1 deleted), the revision, and the id
struct ChangeEntry {
  /// The id of a stored entry, as a view into it.
  static std::string_view id(std::string_view stored);
  /// The document without its body and its sequence, if the entry holds the leaf.
  static std::optional<Document> document(std::string_view stored);
  /// The entry holds the winner of `tree` if that is its only leaf.
  static std::string encode(std::string_view id, const RevisionTree& tree);
};

/// Reads a `DocumentRecord` without its tree, unless it has other leaves. It skips a body that is stored apart.
Document decode_head(std::string_view id, std::string_view stored);
/// The winner's body alone, as a view into `stored`. Nothing if it is stored apart.
std::optional<std::string_view> inline_body(std::string_view stored);
bool is_deleted_record(std::string_view stored);

/// What a body counts for in `Counters::external_bytes`. A bare tombstone is free, so a deletion never raises it.
std::uint64_t counted_size(bool deleted, std::string_view body);

/// The body of a revision that is not in its document's record: a byte that is 1 if it is deleted, then the JSON.
struct RevisionBody {
  bool deleted = false;
  std::string json;

  static RevisionBody decode(std::string_view stored);
  std::string encode() const;
};

/// The body of an old live revision, as what differs from its child's body: a byte that is 2, the child's revision, the
/// varint lengths of the start and the end that the two have in common, then the bytes between those.
struct BodyDifference {
  Revision child;
  std::uint64_t same_start = 0;
  std::uint64_t same_end = 0;
  std::string middle;

  static BodyDifference between(std::string_view body, Revision child, std::string_view child_body);
  std::string applied_to(std::string_view child_body) const;
  /// Nothing if `stored` is a `RevisionBody`.
  static std::optional<BodyDifference> decode(std::string_view stored);
  std::string encode() const;
};

/// A local document: a varint version, a zero byte and a varint time, then the JSON. Format 1 has neither that byte nor
/// the time. Its revision is `0-version`.
struct LocalRecord {
  std::uint64_t version = 0;
  std::string body;
  /// When it was written. In a mutation, no time stands for that of the commit.
  WallTime written;

  /// What the document counts for in `Counters::local_bytes`.
  std::uint64_t counted_size(std::string_view id) const { return id.size() + body.size(); }
  Document as_document(std::string_view id) &&;
  static LocalRecord decode(std::string_view stored);
  std::string encode() const;
};

/// The answer to a write with an idempotency key: a varint time, a varint hash, the sized request, then the answer.
struct KeptAnswer {
  /// A repeat of the write gets the answer for this long.
  static constexpr std::chrono::hours kLifetime{24};

  /// When it was given.
  WallTime time;
  /// The routing hash of the write.
  std::uint32_t hash = 0;
  /// The digest of the request.
  std::string request;
  /// An encoded `WriteAnswer`.
  std::string answer;

  /// What the record counts for in `Counters::answer_bytes`.
  std::uint64_t counted_size(std::string_view key) const { return key.size() + request.size() + answer.size(); }
  static KeptAnswer decode(std::string_view stored);
  std::string encode() const;
};

/// How many partitions a shard has.
struct PartitionCounts {
  /// Partitions with any document, deleted or not.
  std::uint64_t known = 0;
  std::uint64_t live = 0;
  /// Partitions with exactly one live document.
  std::uint64_t singletons = 0;
};

/// The totals of a shard or a partition, stored as a varint for each field. From the last field back to `partitions`,
/// those that are empty are left out. Only `local_bytes` counts local documents.
struct Counters {
  std::uint64_t documents = 0;
  std::uint64_t deleted = 0;
  /// The JSON bodies and the attachments of all leaves.
  std::uint64_t external_bytes = 0;
  /// The leaves' sizes with ids and revision trees added, before compression.
  std::uint64_t active_bytes = 0;
  Sequence last_sequence = 0;
  /// How many revisions have been purged.
  std::uint64_t purges = 0;
  /// The last sequence of the newest atomic batch.
  Sequence last_batch = 0;
  PartitionCounts partitions;
  /// For a partition only: the bytes of the ids and bodies of the local documents that are private to it.
  std::uint64_t local_bytes = 0;
  /// The highest sequence of a document that has been erased. A feed from before it may lack a deletion.
  Sequence erased_through = 0;
  /// For a partition only: the bytes of its kept answers.
  std::uint64_t answer_bytes = 0;
  /// How many documents have more than one live leaf.
  std::uint64_t conflicted = 0;

  static Counters decode(std::string_view stored);
  std::string encode() const;
  Counters& operator+=(const Counters& other);
};

/// A document that became live, or stopped being live. A stored record is a list of these, each a sized id and a byte
/// that is 1 for live. Writers store them, and the indexer folds them into the counts behind `_all_docs`' offsets.
struct CountDelta {
  std::string_view id;
  bool alive;

  void append_to(std::string& record) const;
  /// Removes the first delta from `record`, and returns it.
  static CountDelta take(std::string_view& record);
};

}  // namespace sectional
