#include "cluster/directory/records.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "cluster/directory/format_1_records.hpp"
#include "cluster/replica/mappings.hpp"

namespace sectional::proto {
PROTO_STRUCT(cluster::DirectoryVersion, DirectoryVersion, generation, transactions);
PROTO_STRUCT(cluster::ClusterRecord, ClusterRecord, uuid, secret_check, founder, generation, restored_from);
PROTO_STRUCT(cluster::NodeRecord, NodeRecord, id, name, folder, lane, zone, is_draining, is_full, generation,
             newest_version, was_established);
PROTO_STRUCT(cluster::MemberRecord, MemberRecord, member, url, host, port, lease_seconds, seniority, is_established,
             is_leaving, collator);
PROTO_STRUCT(cluster::SettingRecord, SettingRecord, section, key, value, is_sealed);
PROTO_STRUCT(cluster::ReplicaInfo, ReplicaInfo, id, in_sync);
PROTO_STRUCT(cluster::ShardConfig, ShardConfig, version, epoch, replication_factor, replicas, primary, successor);
PROTO_STRUCT(cluster::ShardPlacement, ShardPlacement, nodes, primary);
PROTO_STRUCT(cluster::ShardEntry, ShardEntry, number, range, config, target, sources);
PROTO_STRUCT(HistoryLimits, HistoryLimits, revisions, purges);
PROTO_STRUCT(ShardPlace, ShardPlace, id, range);
PROTO_STRUCT(DatabaseRecord, DatabaseRecord, name, uuid, created, partitioned, partitioned_by_default, limits, shards,
             security);
PROTO_STRUCT(cluster::TickWindow, TickWindow, floor, ceiling);
PROTO_STRUCT(cluster::DatabaseEntry, DatabaseEntry, record, replicas, shards, last_shard, placed_for, ticks, designs,
             design_writer, resharder, new_shards, is_paused, born, changed, unique_indexes, proposed_indexes,
             has_unlisted_indexes);
PROTO_ENUM(cluster::PartitionAccess, pb::PolicyRecord, open, read_only, closed);
PROTO_STRUCT(cluster::Quota, Quota, requests_per_second, max_bytes);
PROTO_STRUCT(cluster::PolicyRecord, PolicyRecord, expiry_rules, is_expiry_paused, tombstone_ttl, checkpoint_ttl,
             may_have_erased, access, are_replications_paused, default_quota, quotas);
PROTO_STRUCT(cluster::SupersededRecord, SupersededRecord, until, limits, security, policies);
PROTO_STRUCT(Run, Run, first, id);
PROTO_STRUCT(cluster::TimelineRecord, TimelineRecord, runs);
}  // namespace sectional::proto

namespace sectional::cluster {
namespace {

constexpr char kFirstFormat = 1;
constexpr char kFormat = 2;

}  // namespace

const ShardEntry* DatabaseEntry::find(ShardNumber number) const {
  for (const auto* list : {&shards, &new_shards}) {
    const auto found = std::ranges::find(*list, number, &ShardEntry::number);
    if (found != list->end()) return &*found;
  }
  return nullptr;
}

ShardEntry* DatabaseEntry::find(ShardNumber number) {
  return const_cast<ShardEntry*>(std::as_const(*this).find(number));
}

std::string digest_of(const std::vector<Site>& sites) {
  constexpr std::size_t kDigestBytes = 12;
  std::string listed;
  for (const auto& site : sites) {
    put_varint(listed, static_cast<std::uint64_t>(site.node));
    put_sized(listed, site.zone);
    put_varint(listed, site.is_live ? 1 : 0);
  }
  return sha256({listed}).substr(0, kDigestBytes);
}

void DatabaseEntry::end_design_write() {
  design_writer.reset();
  proposed_indexes.clear();
  if (std::exchange(has_unlisted_indexes, false)) designs.reset();
}

void DatabaseEntry::end_resharding() {
  resharder.reset();
  new_shards.clear();
  is_paused = false;
}

template <class Record>
std::string encode_record(const Record& record) {
  std::string stored(1, kFormat);
  proto::append(stored, record);
  return stored;
}

template <class Record>
Record decode_record(std::string_view stored) {
  if constexpr (InFormat1<Record>) {
    if (stored.starts_with(kFirstFormat)) return decode_format_1<Record>(stored.substr(1));
  }
  if (!stored.starts_with(kFormat))
    throw Error::corrupt("A record in etcd is of a newer format than this build reads.");
  return proto::decode<Record>(stored.substr(1));
}

void add_run(std::string& stored, Sequence first) {
  auto timeline = stored.empty() ? TimelineRecord{} : decode_record<TimelineRecord>(stored);
  start_run(timeline.runs, Run::from(first));
  stored = encode_record(timeline);
}

template std::string encode_record(const ClusterRecord&);
template std::string encode_record(const NodeRecord&);
template std::string encode_record(const MemberRecord&);
template std::string encode_record(const SettingRecord&);
template std::string encode_record(const DatabaseEntry&);
template std::string encode_record(const TimelineRecord&);
template std::string encode_record(const PolicyRecord&);
template std::string encode_record(const SupersededRecord&);
template SupersededRecord decode_record(std::string_view);
template PolicyRecord decode_record(std::string_view);
template TimelineRecord decode_record(std::string_view);
template ClusterRecord decode_record(std::string_view);
template NodeRecord decode_record(std::string_view);
template MemberRecord decode_record(std::string_view);
template SettingRecord decode_record(std::string_view);
template DatabaseEntry decode_record(std::string_view);

}  // namespace sectional::cluster
