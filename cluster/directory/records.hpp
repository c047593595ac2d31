#pragma once

#include <map>
#include <string_view>

#include "base/time_source.hpp"
#include "cluster/placement/placement.hpp"
#include "cluster/replica/shard_config.hpp"
#include "storage/catalog/catalog_store.hpp"
#include "storage/catalog/timeline.hpp"

// What the directory holds: in etcd under `/sectional/{cluster/name}/`, or in a standalone node's own store.
// A record is a byte for the format, 2, and then its
// message of cluster/proto/directory.proto.

namespace sectional::cluster {

/// What a database's entry keeps of a list of sites, so that its size does not grow with the cluster.
std::string digest_of(const std::vector<Site>& sites);

namespace key {
inline const std::string kCluster = "cluster";
/// Every transaction writes this key, so its revision tells whether a node has seen all transactions.
inline const std::string kChanged = "changed";
/// Every change of a node's records compares and writes this key, so that such changes happen one after another.
inline const std::string kEnrolments = "enrolments";
/// The cluster version that all nodes use, in decimal.
inline const std::string kVersion = "version";
/// These two prefixes are followed by a node's id. The values are a `NodeRecord` and a `MemberRecord`.
inline const std::string kNodes = "nodes/";
inline const std::string kMembers = "members/";
/// Followed by a member's id. The value is the id of its lease in etcd, which deletes the key when that lease ends.
inline const std::string kLeases = "leases/";
/// Followed by a database's uuid. The value is its security object, which changes together with its entry.
inline const std::string kSecurity = "security/";
/// Followed by a database's uuid. The value is a `PolicyRecord`, which changes together with its entry.
inline const std::string kPolicies = "policies/";
/// Followed by a database's name. The value is a `DatabaseEntry`.
inline const std::string kDatabases = "databases/";
/// Followed by a name that the owner of a kind of job chooses.
inline const std::string kJobs = "jobs/";
/// Followed by the key of a record of `Logouts`.
inline const std::string kLogouts = "logouts/";
/// Followed by the section and the key, each in hexadecimal, with a slash between.
inline const std::string kSettings = "settings/";
/// Followed by a node's id. The value is the count of its `FolderStamp`, in decimal.
inline const std::string kStamps = "stamps/";
/// Followed by a database's uuid, a slash and a rising number of 20 digits. The value is a `SupersededRecord`.
inline const std::string kSuperseded = "superseded/";
/// Followed by a database's uuid. The value is a `TimelineRecord`; without one, the database has only run 0.
inline const std::string kTimelines = "timelines/";

inline std::string of(const std::string& kind, NodeId node) {
  return kind + std::to_string(static_cast<std::uint32_t>(node));
}
}  // namespace key

/// How much of the cluster's history a mirror has.
struct DirectoryVersion {
  std::uint64_t generation = 0;
  /// The number of transactions within that generation.
  std::int64_t transactions = 0;

  auto operator<=>(const DirectoryVersion&) const = default;
};

struct ClusterRecord {
  std::string uuid;
  /// An HMAC derived from the cluster's secret, by which a node checks that it has the same secret.
  std::string secret_check;
  /// The founding node, for as long as it is still writing the other records.
  std::optional<NodeId> founder;
  /// How many times etcd has been restored from a node's mirror.
  std::uint64_t generation = 0;
  /// The version of the mirror that etcd was last restored from.
  DirectoryVersion restored_from;
};

/// Counts the changes to what nodes send and store that an older node would get wrong by ignoring. A node uses such a
/// change only once the cluster's version has reached it, which is when every node speaks it.
enum class ClusterVersion : std::uint32_t {};

/// The range of versions that this build speaks.
inline constexpr ClusterVersion kOldestClusterVersion{1};
inline constexpr ClusterVersion kNewestClusterVersion{1};

/// A node that has joined, whether it runs or not.
struct NodeRecord {
  NodeId id{};
  std::string name;
  /// The uuid of its data folder.
  std::string folder;
  /// The node's lane, from 1: the part of each tick's sequences that only this node draws.
  std::uint8_t lane = 0;
  std::string zone;
  bool is_draining = false;
  /// Whether its disk has no room for documents. A full node leads only the shards that no other node can.
  bool is_full = false;
  /// The cluster's generation when the node last enrolled. After a restore of etcd, no node serves until all have
  /// enrolled again, since any of them may know of a later state.
  std::uint64_t generation = 0;
  /// The newest cluster version that the node's build spoke when it last enrolled.
  ClusterVersion newest_version{};
  /// Whether it has ever been an established member.
  bool was_established = false;

  /// Whether a restored cluster still has to wait for this node to enrol.
  bool holds_back(const ClusterRecord& cluster) const { return generation < cluster.generation && !is_draining; }
};

/// A node that takes part in the cluster. The record outlives the node's lease: it is deleted when the node leaves, or
/// by another member's `Evictor`.
struct MemberRecord {
  Member member;
  /// The URL at which clients reach the node.
  std::string url;
  /// The host and port at which other nodes reach it.
  std::string host;
  std::uint16_t port = 0;
  std::uint64_t lease_seconds = 0;
  /// Orders the members by when they enrolled.
  std::int64_t seniority = 0;
  /// Whether every other member is known to have seen it enrol, and so needs it to vouch while etcd is away.
  bool is_established = false;
  /// Whether it is about to stop, and wants others to lead its shards.
  bool is_leaving = false;
  /// The version of its ICU's collation.
  std::string collator;
};

struct SettingRecord {
  std::string section;
  std::string key;
  /// No value stands for the setting's default.
  std::optional<std::string> value;
  /// Whether the value is encrypted. It is not in format 1.
  bool is_sealed = false;
};

/// Identifies a shard within its database. A number is never used again.
enum class ShardNumber : std::uint32_t {};

struct ShardEntry {
  ShardNumber number{};
  HashRange range{};
  ShardConfig config;
  /// The placement that the controller is moving the shard toward.
  ShardPlacement target;
  /// The shards from which resharding made this one.
  std::vector<ShardNumber> sources;
};

/// From its high bits down, a sequence is a tick, a node's lane and a count, so each node draws sequences alone.
inline constexpr unsigned kCountBits = 14;
inline constexpr unsigned kTickShift = kCountBits + 8;

/// The ticks that a database's primaries may draw from. Each new primary starts a window above all earlier windows.
struct TickWindow {
  static constexpr std::uint64_t kSize = 1 << 16;

  std::uint64_t floor = 0;
  std::uint64_t ceiling = kSize;

  void move_up() { *this = {ceiling, ceiling + kSize}; }
};

/// All that the cluster agrees on about a database. It changes atomically, by compare-and-swap.
struct DatabaseEntry {
  /// The record's own list of shards is empty. They are in `shards` below.
  DatabaseRecord record;
  /// How many replicas a shard gets where there are enough nodes.
  std::uint64_t replicas = 1;
  /// The shards that serve the database, in the order of their ranges.
  std::vector<ShardEntry> shards;
  /// The highest shard number that has been given out.
  std::uint32_t last_shard = 0;
  /// The digest of the sites for which the shards' targets were last changed. For any other sites, they are checked
  /// again.
  std::string placed_for;
  TickWindow ticks;

  /// The digest of the database's design documents, which is empty if it has none. Their bodies may be larger than etcd
  /// allows, so each node stores them itself. It is absent for a database from format 1, and after a standalone node
  /// has crashed while changing them, until some node has read all its shards.
  std::optional<std::string> designs;
  /// The node that holds the lock for changing `designs`.
  std::optional<Member> design_writer;

  /// The node that is resharding the database, if any. Meanwhile no replica moves, and the shards that it copies keep
  /// their whole logs.
  std::optional<Member> resharder;
  /// The shards that the resharder is filling. They do not serve the database yet.
  std::vector<ShardEntry> new_shards;
  /// Whether the resharder has paused the writes to `shards`.
  bool is_paused = false;

  /// When the database was created, and when its limits, security, policies or shards last changed. Format 1 has
  /// neither.
  WallTime born;
  WallTime changed;

  /// The sources of the indexes whose keys the primaries keep unique. They are here so that a primary knows them
  /// whether or not its node has the design documents.
  std::vector<std::string> unique_indexes;
  /// Those that the design writer is having built, before it adds them to `unique_indexes`.
  std::vector<std::string> proposed_indexes;
  /// Whether it has added some, and has yet to list the design documents that define them.
  bool has_unlisted_indexes = false;

  /// Looks in both `shards` and `new_shards`. Returns null if neither has that number.
  const ShardEntry* find(ShardNumber number) const;
  ShardEntry* find(ShardNumber number);
  void end_resharding();
  /// Frees the design writer's lock. Unique indexes that it may have saved stay in force until the shards have been
  /// read.
  void end_design_write();
};

/// What clients may do in a partition. `read_only` takes no writes but replications' checkpoints. `closed` takes none
/// at all, and its members may not read it.
enum class PartitionAccess { open, read_only, closed };

/// What a partition may use. 0 stands for no limit, and a partition's limit without a value for its database's default.
struct Quota {
  std::optional<std::uint64_t> requests_per_second;
  std::optional<std::uint64_t> max_bytes;

  bool empty() const { return !requests_per_second && !max_bytes; }
};

/// What a database's admins have decided about its data: when it leaves, and where it may change.
struct PolicyRecord {
  /// The JSON array of the expiry rules, or empty for none.
  std::string expiry_rules;
  bool is_expiry_paused = false;
  /// For how many seconds a tombstone is kept. Without a value, for good.
  std::optional<std::uint64_t> tombstone_ttl;
  /// For how many seconds after its last write a replication's checkpoint holds tombstones back.
  std::uint64_t checkpoint_ttl = 0;
  /// Whether the removal of tombstones has ever been on, or a partition has been erased. If not, no feed lacks a
  /// deletion.
  bool may_have_erased = false;
  /// By their keys, the partitions that are not open.
  std::map<std::string, PartitionAccess> access;
  /// For a replicator database: whether its documents start no replications.
  bool are_replications_paused = false;
  Quota default_quota;
  /// By their keys, the partitions that have limits of their own.
  std::map<std::string, Quota> quotas;
};

/// What a change of a database's limits, security object or policies has replaced, kept for the backup.
struct SupersededRecord {
  /// The time of the change.
  WallTime until;
  HistoryLimits limits;
  /// The earlier value of its key, if the change was to that key.
  std::optional<std::string> security;
  std::optional<std::string> policies;
};

/// A database's runs: the stretches of its sequences that were issued with no chance of a rollback in between.
struct TimelineRecord {
  Timeline runs;
};

/// Starts a new run at `first` in an encoded `TimelineRecord`, which may be empty.
void add_run(std::string& stored, Sequence first);

/// Encodes any record of this file as its value in etcd.
template <class Record>
std::string encode_record(const Record& record);
/// Reads a record of either format. Throws `data_corruption` for one that is malformed, or of a newer format.
template <class Record>
Record decode_record(std::string_view stored);

}  // namespace sectional::cluster
