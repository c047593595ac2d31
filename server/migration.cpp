#include "server/migration.hpp"

#include <spdlog/spdlog.h>

#include "base/bytes.hpp"
#include "cluster/directory/records.hpp"
#include "cluster/replica/payload.hpp"
#include "cluster/replica/stored_log.hpp"
#include "query/index/index_step.hpp"
#include "server/check/indexes.hpp"
#include "storage/catalog/member_store.hpp"
#include "storage/engine/data_folder.hpp"
#include "storage/engine/integrity.hpp"
#include "storage/shard/keys.hpp"
#include "storage/shard/mutation_codec.hpp"

namespace sectional {
namespace {

/// Format 1 did not count a partition's local documents.
void count_local_documents(const ShardStore& store) {
  auto budget = Budget::unlimited();
  ShardReader shard(store, budget);
  Batch batch(store.engine());
  batch.allow(ReserveShare::all);
  for (const auto& [partition, bytes] : shard.local_bytes_by_partition()) {
    auto counters = shard.counters(partition);
    counters.local_bytes = bytes;
    batch.put(Family::changes, keys::counters(store.id(), partition), counters.encode());
  }
  batch.commit(Durability::logged);
}

/// In format 1, an entry's payload was a byte for its kind, 0 or 1, and then sized mutations as in a backup. No current
/// payload starts with either byte, so a repeated migration skips the entries that it has already converted.
void convert_log_entries(const ShardStore& store) {
  auto budget = Budget::unlimited();
  Reader reader(store.engine(), budget);
  cluster::read_entries(reader, store.id(), 0, [&](cluster::Entry entry) {
    if (!entry.payload || entry.payload->front() > 1) return true;
    ByteReader in(*entry.payload);
    auto payload = begin_payload(in.byte() == 0 ? cluster::PayloadKind::ordinary : cluster::PayloadKind::partial);
    while (!in.done()) cluster::add_to_payload(payload, decode_mutation(in.sized()));
    Batch batch(store.engine());
    batch.allow(ReserveShare::all);
    put_entry(batch, store.id(), cluster::Entry{entry.id, std::make_shared<const std::string>(std::move(payload))});
    batch.commit(Durability::logged);
    return true;
  });
}

/// The indexer builds the defined indexes again once the shard is open.
void discard_indexes(const ShardStore& store) {
  auto budget = Budget::unlimited();
  ShardReader shard(store, budget);
  for (const auto index : stored_indexes(shard)) erase_index(store, index);
  rebuild_document_counts(store);
}

/// The uuids of the cluster's databases that still have the shards with which they were created or joined.
std::set<std::string> never_resharded(const MemberStore& member) {
  std::set<std::string> uuids;
  for (const auto& [key, value] : member.mirror()) {
    if (!key.starts_with(cluster::key::kDatabases)) continue;
    const auto entry = cluster::decode_record<cluster::DatabaseEntry>(value);
    if (entry.last_shard == entry.shards.size()) uuids.insert(entry.record.uuid);
  }
  return uuids;
}

void migrate_from_format_1(Engine& engine, CatalogStore& catalog) {
  for (const auto& database : catalog.databases()) {
    for (const auto& shard : database.shards) count_local_documents({engine, shard.id, database.partitioned, 0});
  }
  const MemberStore member(engine, catalog);
  const auto sound = never_resharded(member);
  for (const auto& replica : member.replicas()) {
    // Neither step needs to know whether the database is partitioned.
    const ShardStore store(engine, replica.id, false, 0);
    count_local_documents(store);
    convert_log_entries(store);
    // Resharding a cluster under writes could leave a replica's indexes without some of those writes.
    if (!sound.contains(replica.database)) discard_indexes(store);
  }
}

}  // namespace

void migrate(const std::filesystem::path& folder, Engine& engine, CatalogStore& catalog) {
  const auto format = read_format(folder);
  if (format == kFormatVersion) return;
  spdlog::info("bringing the data folder from format {} to format {}", format, kFormatVersion);
  migrate_from_format_1(engine, catalog);
  sync_store(engine);
  write_format(folder);
}

}  // namespace sectional
