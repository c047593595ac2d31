#pragma once

#include <functional>

#include "query/update/operation.hpp"
#include "server/shard/edit.hpp"
#include "server/shard/revision_lookup.hpp"

namespace sectional {

enum class Atomicity {
  each_edit,
  /// The edits are of one partition. If any fails, the others fail with `aborted`.
  all_or_nothing,
};

/// A write's idempotency key. The write's edits must all have the routing hash that is given here.
struct Idempotency {
  /// A digest of the key, of its caller, and of the partition or the document that it counts in.
  std::string key;
  /// A digest of the request.
  std::string request;
  Scope partition;
  std::uint32_t hash = 0;
  /// A shard keeps an answer by itself only if the write succeeds. The results of one that was refused come back in
  /// here, in a request without edits, since a write can be refused before it reaches its shard.
  std::vector<EditResult> refusals;
};

struct WriteRequest {
  std::vector<Edit> edits;
  std::uint64_t revs_limit = 0;
  /// The server's size limit of each partition in bytes. With 0 the edits obey neither that nor a quota.
  std::uint64_t max_partition_size = 0;
  /// Whether a partition's member makes the edits. The size limit then covers replicated edits and local documents too.
  bool is_by_partition_member = false;
  /// The partition that the local documents among the edits are private to.
  Scope local_owner;
  Atomicity atomicity = Atomicity::each_edit;
  /// For edits in the mode `expiry`: the `portable_id` of the rules by which their documents were found to be due.
  IndexId expiry_rules{};

  /// What the edits' `operation` refers to, and the size limit of the bodies that these make.
  std::vector<update::Operation> operations;
  std::uint64_t max_document_size = 0;
  /// If not empty, it goes into the hash of each new revision. Otherwise the same increment on two servers would make
  /// the same revision, and replication would lose one.
  std::string salt;
  /// If not empty, each new revision's hash starts with it, and a document that has such a revision is not changed
  /// again. It needs a salt.
  std::string mark;
  /// Whether the edits are only checked. The answer then has a version for each operation that would write.
  bool is_rehearsal = false;
  std::optional<Idempotency> idempotency;
  /// Whether the edits are those of a member who only reads, and so are of local documents.
  bool is_by_reader = false;
};

/// How many results the answer to the request has.
std::size_t count_results(const WriteRequest& request);
/// An estimate of the memory that the request takes.
std::size_t bytes_of(const WriteRequest& request);

/// A document as one edit leaves it.
struct EditedVersion {
  /// The edit's index in its request.
  std::uint64_t place = 0;
  Document document;
  /// In a rehearsal: the live revision that the edit changes, with its path, if there is one.
  std::optional<FoundRevision> parent;
};

struct WriteAnswer {
  /// One for each edit. For an operation that writes nothing, it is the document's revision, or `Revision{}`.
  std::vector<EditResult> results;
  /// The last sequence that the write took.
  Sequence last = 0;
  std::vector<EditedVersion> versions;
  /// For a write with an idempotency key, the edits' ids: a repeat may have generated others.
  std::vector<std::string> ids;
  /// Whether this is the kept answer to an earlier write with the same key.
  bool is_repeat = false;

  /// An answer whose `count` results are all that error.
  static WriteAnswer of_failure(std::size_t count, const Error& error);
  /// Whether it can be the answer to that request.
  bool fits(const WriteRequest& request) const;
  /// The first error that is not merely due to another, or null if there is none.
  const Error* error() const;
};

/// Gets the answer once what was accepted is on disk. It runs on any thread, and must be brief.
using WriteCallback = std::function<void(WriteAnswer)>;

}  // namespace sectional
