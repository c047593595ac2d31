#pragma once

#include <string_view>

#include "cluster/placement/placement.hpp"
#include "cluster/replica/shard_config.hpp"
#include "storage/catalog/catalog_store.hpp"

// What etcd holds, under `/sectional/{cluster/name}/`. A record is a byte for the format, 2, and then its
// message of cluster/proto/directory.proto.

namespace sectional::cluster {

namespace key {
inline const std::string kCluster = "cluster";
/// Every transaction writes it, so its revision tells whether a node has seen them all.
inline const std::string kChanged = "changed";
/// Every change of a node's record writes it, so that names and lanes stay unique.
inline const std::string kEnrolments = "enrolments";
/// The cluster version that all nodes use, in decimal.
inline const std::string kVersion = "version";
/// These two are followed by a node's id.
inline const std::string kNodes = "nodes/";
inline const std::string kMembers = "members/";
/// Followed by the name.
inline const std::string kDatabases = "databases/";
/// Followed by the key of a `SavedJob`, whose JSON is the value.
inline const std::string kJobs = "jobs/";
/// Followed by the key of a record of `Logouts`.
inline const std::string kLogouts = "logouts/";
/// Followed by the section and the key, each in hexadecimal, with a slash between.
inline const std::string kSettings = "settings/";
/// Followed by a node's id. The value is the count of its `FolderStamp`, in decimal.
inline const std::string kStamps = "stamps/";
/// Followed by a database's uuid. The value is a `TimelineRecord`; without one, the database has only run 0.
inline const std::string kTimelines = "timelines/";

inline std::string of(const std::string& kind, NodeId node) {
  return kind + std::to_string(static_cast<std::uint32_t>(node));
}
}  // namespace key

/// How much of the cluster's history a mirror has.
struct DirectoryVersion {
  std::uint64_t generation = 0;
  /// Within that generation.
  std::int64_t transactions = 0;

  auto operator<=>(const DirectoryVersion&) const = default;
};

struct ClusterRecord {
  std::string uuid;
  /// Tells whether a node has the cluster's secret.
  std::string secret_check;
  /// The node that is still writing the other records, if any.
  std::optional<NodeId> founder;
  /// Counts the times that etcd was filled from a node's mirror.
  std::uint64_t generation = 0;
  /// Of that mirror.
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
  /// Its part of each tick's sequences, from 1.
  std::uint8_t lane = 0;
  std::string zone;
  bool is_draining = false;
  /// Whether its disk has no room for documents. It leads only what no other node can.
  bool is_full = false;
  /// In which it last enrolled. After a restore, no node serves until all have, since any may know of a later state.
  std::uint64_t generation = 0;
  /// The newest that its build spoke when it last enrolled.
  ClusterVersion newest_version{};

  bool holds_back(const ClusterRecord& cluster) const { return generation < cluster.generation && !is_draining; }
};

/// It ends with the node's lease.
struct MemberRecord {
  Member member;
  /// For clients.
  std::string url;
  /// For other nodes.
  std::string host;
  std::uint16_t port = 0;
  std::uint64_t lease_seconds = 0;
};

struct SettingRecord {
  std::string section;
  std::string key;
  /// Nothing for the default.
  std::optional<std::string> value;
};

/// Names a shard within its database, for good.
enum class ShardNumber : std::uint32_t {};

struct ShardEntry {
  ShardNumber number{};
  HashRange range{};
  ShardConfig config;
  /// Where it is being steered.
  ShardPlacement target;
};

/// A sequence is a tick, then a node's lane, then a count. So nodes draw sequences without asking each other.
inline constexpr unsigned kCountBits = 14;
inline constexpr unsigned kTickShift = kCountBits + 8;

/// The ticks that a database's primaries may use. Each new primary starts a window above all that were open before.
struct TickWindow {
  static constexpr std::uint64_t kSize = 1 << 16;

  std::uint64_t floor = 0;
  std::uint64_t ceiling = kSize;

  void move_up() { *this = {ceiling, ceiling + kSize}; }
};

/// All that the cluster agrees on about a database. It changes as one, by compare-and-swap.
struct DatabaseEntry {
  /// Without shards.
  DatabaseRecord record;
  /// How many copies a shard gets where there are enough nodes.
  std::uint64_t replicas = 1;
  /// In the order of their ranges.
  std::vector<ShardEntry> shards;
  std::uint32_t last_shard = 0;
  /// Those that the targets were chosen among.
  std::vector<Site> sites;
  TickWindow ticks;

  /// Counts the turns of design writers, who hold this lock one at a time.
  std::uint64_t design_turns = 0;
  std::optional<Member> design_writer;

  /// While there is one, no copy moves and logs are kept whole.
  std::optional<Member> resharder;
  std::vector<ShardEntry> new_shards;
  /// Whether `shards` hold their writes back.
  bool is_paused = false;

  /// Among both lists; null if there is none.
  const ShardEntry* find(ShardNumber number) const;
  ShardEntry* find(ShardNumber number);
  void end_resharding();
};

/// The runs of a database, as in `storage/catalog/timeline.hpp`.
struct TimelineRecord {
  Timeline runs;
};

/// For the records of this file.
template <class Record>
std::string encode_record(const Record& record);
/// Throws `data_corruption`.
template <class Record>
Record decode_record(std::string_view stored);

}  // namespace sectional::cluster
