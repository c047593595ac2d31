#pragma once

#include "cluster/directory/records.hpp"
#include "cluster/directory/tick_loans.hpp"
#include "cluster/replica/messages.hpp"
#include "cluster/replica/payload.hpp"
#include "cluster/replica/stored_log.hpp"
#include "query/index/stored_index.hpp"
#include "query/search/shard_search.hpp"
#include "server/limits/traffic_sketch.hpp"
#include "server/peers/forwarded.hpp"
#include "server/peers/status.hpp"
#include "server/shard/change_signal.hpp"
#include "server/shard/shard.hpp"

// What nodes ask of each other. Each request names the type of its `Answer`. cluster/proto/peers.proto has a
// message for every type here, and a member that is added here needs a field there.

namespace sectional::cluster {

/// The answer to a request that has no result.
struct Done {};

struct ShardNames {
  std::string database;
  std::string uuid;
  std::vector<ShardNumber> numbers;
};

/// A `Row` that owns its texts.
struct PageRow {
  std::uint64_t range = 0;
  std::string position;
  std::string id;
  std::string key;
  std::string value;
  /// Whether the sender has looked for the row's document. If it has, `document` is what it found.
  bool is_fetched = false;
  std::optional<sectional::Document> document;
  std::optional<Screening> screening;
};

struct PageMutation {
  /// The mutation's position in a shard's log, or 0 in a snapshot.
  std::uint64_t position = 0;
  Mutation mutation;
};

/// The next items of a stream. Only the list of that stream's kind has any.
struct Page {
  std::vector<PageRow> rows;
  std::vector<Group> groups;
  std::vector<PageMutation> mutations;
  /// The stream's number, with which `read::NextPage` asks for more, or 0 at the end.
  std::uint64_t stream = 0;
};

struct PageSize {
  std::uint64_t items = 0;
  bool with_documents = false;
  /// If set, the stream ends after this many items, and the reader needs the session for nothing else.
  std::optional<std::uint64_t> most_items;
};

/// The first page of a stream, with what is known of the whole. Members that do not apply to its kind are left empty.
struct OpenedStream {
  Page first;
  std::uint64_t total = 0;
  std::uint64_t offset = 0;
  std::optional<Sequence> stale_at;
  Applied applied;
};

/// A `Scan` that has the id of its index instead of the definition. Every request names an index by its `portable_id`.
struct NamedScan {
  std::optional<IndexId> index;
  std::vector<KeyRange> ranges;
  Direction direction = Direction::ascending;
  std::uint64_t documents_wanted = 0;
  std::string screen;
  /// A scan of an index has either `ranges` and the version of the collator that made them, or an `origin`.
  std::string collator;
  std::optional<ScanOrigin> origin;
  /// With an `origin`, it matters only whether this is empty.
  std::vector<KeyRange> distinct_within;
  std::uint64_t skip_in_each_shard = 0;
  LargeBodies large_bodies = LargeBodies::read;
};

/// The operations of a `Read`. Most are a method of `Shard`, answered for all the named shards together.
namespace read {
// clang-format off
struct Document      { using Answer = std::optional<sectional::Document>; std::string id;
                       LargeBodies large_bodies = LargeBodies::read; };
struct LocalDocument { using Answer = std::optional<LocalRecord>; std::string id; Scope owner; };
struct Blob          { using Answer = std::optional<sectional::Blob>; std::string id; std::string digest; };
struct Chunk         { using Answer = std::string; sectional::Blob blob; std::uint64_t number = 0; };
struct Counters      { using Answer = sectional::Counters; Scope scope; };
struct BytesOnDisk   { using Answer = std::uint64_t; };
struct IndexStatus   { using Answer = sectional::IndexStatus; IndexId index{}; };
struct IndexFailures { using Answer = sectional::IndexFailures; IndexId index{}; };
struct Rows          { using Answer = OpenedStream; PageSize size; Scope scope; NamedScan scan; Sequence min_sequence = 0;
                       std::optional<KeyRange> count_within; bool local = false; bool conflicted = false;
                       bool only_counts = false; bool purged = false; };
struct Groups        { using Answer = OpenedStream; PageSize size; Scope scope; NamedScan scan; Sequence min_sequence = 0;
                       GroupLevel level = 0; Collation collation = Collation::unicode; };
struct Changes       { using Answer = OpenedStream; PageSize size; ChangesRequest request; };
struct Snapshot      { using Answer = OpenedStream; PageSize size; SnapshotKind kind = SnapshotKind::replica; };
struct Log           { using Answer = OpenedStream; PageSize size; std::uint64_t after = 0; };
struct LogEnd        { using Answer = std::uint64_t; };
struct Duplicates    { using Answer = std::string; std::string source; };
/// Opens a search, and returns the number by which `Statistics`, `FindGroups`, `FindHits` and `Content` refer to it.
struct Search        { using Answer = std::uint64_t; IndexId index{}; Scope scope; Sequence min_sequence = 0;
                       std::string collator; };

/// Returns the shards' newest sequence, once nothing more will commit at or below `through`. A `through` of
/// `Database::kLatest` stands for that newest sequence.
struct Settle        { using Answer = Sequence; Sequence through = 0; };
/// Holds back the node's commits to the database until `EndHold`, or for 250 ms at most.
struct Hold          { using Answer = bool; };
/// Reports a replica's state. It is the only read that any replica answers, and not just the primary.
struct Inspect       { using Answer = ReplicaState; bool with_digest = false; };

// These continue a stream or a search that is open in the session.
struct NextPage      { using Answer = Page; std::uint64_t stream = 0; PageSize size; };
struct Statistics    { using Answer = search::Statistics; std::uint64_t search = 0; search::Statistics terms; };
struct FindGroups    { using Answer = std::vector<search::GroupHead>; std::uint64_t search = 0;
                       search::Matching matching; search::GroupRequest request; };
struct FindHits      { using Answer = search::HitReply; std::uint64_t search = 0; search::Matching matching;
                       search::HitRequest request; };
struct Content       { using Answer = search::Content; std::uint64_t search = 0; search::ContentRequest request; };
// clang-format on

using Any = std::variant<Document, RevisionsRequest, LocalDocument, Blob, Chunk, Counters, BytesOnDisk,
                         PartitionsRequest, IndexStatus, Rows, Groups, Changes, Snapshot, Log, LogEnd, Search, Settle,
                         Hold, Inspect, NextPage, Statistics, FindGroups, FindHits, Content, Duplicates, IndexFailures>;
}  // namespace read

/// The read session that a `Read` runs in. A session is one `ReadSnapshot` on the serving node, with its open streams.
struct SessionUse {
  Member owner;
  /// The session's id, or 0 for a read that leaves nothing open.
  std::uint64_t id = 0;
  /// Whether an earlier reply said that the node holds the session.
  bool is_open = false;
  /// Whether all reads must see this very snapshot, so that continuing on a newer one would be wrong.
  bool is_needed = false;
};

struct Read {
  ShardNames shards;
  SessionUse session;
  std::optional<std::uint64_t> milliseconds;
  std::shared_ptr<const read::Any> operation;
  Ticket ticket;
};

enum class WriteKind {
  edits,
  mutations,
  /// Stores part of a snapshot in a new shard that has no indexes, readers or other writers.
  fill,
  /// Writes nothing, and is answered once no entry is in flight.
  drain,
};

struct Write {
  using Answer = WriteAnswer;

  ShardNames shards;
  WriteKind kind = WriteKind::edits;
  WriteRequest request;
  std::vector<Mutation> changes;
  /// The last sequence of the sender's earlier writes. This write gets higher ones, so that one client's writes keep
  /// their order in a feed.
  Sequence after = 0;
  WriteId id;
  /// As in `Receipt`.
  std::uint64_t settled_below = 0;
  /// Set if an earlier try may have been carried out: the revision of the sender's directory before the first try.
  std::optional<EtcdRevision> in_doubt_since;
};

/// Waits until an index has the shards' changes up to `sequence`. The answer is false if the wait timed out.
struct AwaitIndex {
  using Answer = bool;

  ShardNames shards;
  IndexId index{};
  Sequence sequence = 0;
};

/// Announces one commit of a node.
struct CommitNotice {
  std::uint64_t number = 0;
  std::string database;
  ChangeSummary changes;
};

/// A node's notices of commits that the receiver has yet to confirm.
struct News {
  using Answer = Done;
  NodeId from{};
  /// A random id of the node's process. Notices are numbered anew in each process.
  std::uint64_t run = 0;
  std::uint64_t through = 0;
  std::vector<CommitNotice> notices;
  /// Whether some are no longer kept, so that any database may have changed.
  bool has_gap = false;
};

/// Asks for the notices after number `after` at once.
struct Poll {
  using Answer = News;
  std::uint64_t run = 0;
  std::uint64_t after = 0;
};

/// Does nothing. Like every request, it is answered only once the receiver has seen all of etcd that the sender has.
struct Sync {
  using Answer = Done;
};

/// Asks a member to promise that it will not evict the sender, which cannot reach etcd: see `Evictor`.
struct Vouch {
  struct Answer {
    bool is_given = false;
    /// What the sender's directory lacks.
    Listing missed;
  };
  Member asker;
  EtcdRevision revision = 0;
  /// The loans that the member agrees to by vouching.
  Ceilings loans;
};

struct EndSession {
  using Answer = Done;

  std::uint64_t id = 0;
};

/// Stops the work on a `Read` or a `ForwardedRequest`. It gets no reply, and is not repeated: if it is lost or arrives
/// first, that work goes on until its own time limit.
struct Cancel {
  using Answer = Done;

  Ticket ticket;
};

/// Carries a message of the replication protocol to a replica. It gets no reply.
struct ToReplica {
  using Answer = Done;

  ShardNames shards;
  Message message;
};
/// Ends a `read::Hold`, so that the node's commits go on. It gets no reply.
struct EndHold {
  using Answer = Done;

  ShardNames shards;
};

/// Has a node drop the accounts that it has cached from a database.
struct DropAccounts {
  using Answer = Done;

  ShardNames database;
};

/// Asks for a node's counts of the recent requests to a database.
struct AskTraffic {
  using Answer = RecentTraffic;

  ShardNames database;
};

/// Asks the node that leads some partitions' shards for a number of requests out of each one's rate.
struct AskRate {
  struct Answer {
    /// One for each partition, and no more than was wanted.
    std::vector<std::uint64_t> granted;
  };
  ShardNames database;
  std::vector<KeyShare> wanted;
};

/// Has a node store the usage that it has counted in a scope. It is answered once that has succeeded or failed.
struct FlushUsage {
  using Answer = Done;

  ShardNames database;
  Scope scope;
};

/// Asks for a database's design documents. A node refuses unless those that it has are of this digest.
struct AskDesigns {
  using Answer = DesignBodies;

  ShardNames database;
  std::string digest;
};

/// Gives a node the design documents that the sender is about to list in the directory.
struct OfferDesigns {
  using Answer = Done;
  ShardNames database;
  DesignBodies bodies;
};

using Request =
    std::variant<Read, Write, AwaitIndex, Poll, Sync, ForwardedRequest, ToReplica, EndSession, EndHold, AskTraffic,
                 AskDesigns, OfferDesigns, Vouch, News, DropAccounts, AskRate, FlushUsage, Cancel>;

/// The `Answer` of any request.
using Answer =
    std::variant<Done, bool, std::uint64_t, std::string, std::optional<Document>, RevisionsReply,
                 std::optional<LocalRecord>, std::optional<Blob>, Counters, std::vector<PartitionRow>, IndexStatus,
                 OpenedStream, Page, ReplicaState, search::Statistics, std::vector<search::GroupHead>, search::HitReply,
                 search::Content, Write::Answer, News, ForwardedResponse, RecentTraffic, DesignBodies, Vouch::Answer,
                 IndexFailures, AskRate::Answer>;

/// Nothing was done, and another try may succeed.
struct Refusal {
  std::string reason;
  /// Whether the node is a member and does not take connections, so that it is likely to be evicted soon.
  bool is_unreachable = false;
};
/// No reply came. The request may have been carried out.
struct Lost {};

struct Reply {
  using Outcome = std::variant<Answer, Error, IndexBehind, Refusal, Lost>;

  Outcome outcome;
  bool holds_session = false;
  bool has_batches = false;

  bool is_answered() const { return std::holds_alternative<Answer>(outcome); }
  /// The answer to a request of that type, or null for any other outcome.
  template <class Asked>
  typename Asked::Answer* answer_to() {
    return std::get_if<typename Asked::Answer>(std::get_if<Answer>(&outcome));
  }
};

/// Receives a reply. It may be called on any thread, and must not block.
using OnReply = std::function<void(Reply)>;

}  // namespace sectional::cluster
