#include "server/migration.hpp"

#include <spdlog/spdlog.h>

#include <map>

#include "base/bytes.hpp"
#include "cluster/directory/records.hpp"
#include "cluster/replica/payload.hpp"
#include "cluster/replica/stored_log.hpp"
#include "query/index/index_step.hpp"
#include "server/check/indexes.hpp"
#include "server/cluster/standalone.hpp"
#include "storage/catalog/catalog_store.hpp"
#include "storage/engine/data_folder.hpp"
#include "storage/engine/erase.hpp"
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

/// Calls `change` for each record with the prefix, and commits what it adds to the batch in steps.
void change_records(const ShardStore& store, const std::string& prefix,
                    const std::function<void(std::string_view key, std::string_view value, Batch&)>& change) {
  constexpr std::size_t kStepBytes = 1 << 20;
  auto budget = Budget::unlimited();
  Reader reader(store.engine(), budget);
  Cursor records(reader, Family::documents, prefix);
  records.seek(KeyRange::all());
  for (bool more = records.next(); more;) {
    Batch batch(store.engine());
    batch.allow(ReserveShare::all);
    for (std::size_t bytes = 0; more && bytes < kStepBytes; more = records.next()) {
      change(records.key(), records.value(), batch);
      bytes += records.value().size();
    }
    batch.commit(Durability::logged);
  }
}

/// Format 1 had tombstones among the live documents, and no times for them or for local documents. Both get `now`.
void add_times(const ShardStore& store, WallTime now) {
  const auto shard = store.id();
  change_records(store, keys::documents(shard), [&](std::string_view id, std::string_view record, Batch& batch) {
    if (!is_deleted_record(record)) return;
    batch.erase(Family::documents, keys::documents(shard).append(id));
    batch.put(Family::documents, keys::tombstones(shard).append(id), Tombstone{now, record}.encode());
    batch.put(Family::changes, keys::tombstone_by_time(shard, now, decode_head(id, record).sequence), id);
  });
  change_records(store, keys::local_documents(shard), [&](std::string_view key, std::string_view stored, Batch& batch) {
    auto local = LocalRecord::decode(stored);
    local.written = now;
    batch.put(Family::documents, keys::local_documents(shard).append(key), local.encode());
  });
}

/// Format 1 neither listed nor counted the documents that have conflicts.
void list_conflicted(const ShardStore& store) {
  std::map<Scope, std::uint64_t> counts;
  change_records(store, keys::documents(store.id()), [&](std::string_view id, std::string_view record, Batch& batch) {
    if (decode_head(id, record).conflicts.empty()) return;
    batch.put(Family::changes, keys::conflicted(store.id()).append(id), id);
    ++counts[Scope()];
    if (const auto partition = PartitionKey::of_document(id)) ++counts[partition];
  });
  auto budget = Budget::unlimited();
  ShardReader shard(store, budget);
  Batch batch(store.engine());
  batch.allow(ReserveShare::all);
  for (const auto& [scope, count] : counts) {
    auto counters = shard.counters(scope);
    // In a database that is not partitioned, what an id has before a colon has no counters.
    if (counters.documents == 0) continue;
    counters.conflicted = count;
    batch.put(Family::changes, keys::counters(store.id(), scope), counters.encode());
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
    auto payload = begin_payload(in.byte() == 0 ? cluster::PayloadKind::ordinary : cluster::PayloadKind::partial, 0);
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

/// In format 1, Mango's JSON indexes were the only ones with rows and no summary tree. They now build theirs.
void start_missing_summaries(const ShardStore& store) {
  auto budget = Budget::unlimited();
  ShardReader shard(store, budget);
  Batch batch(store.engine());
  batch.allow(ReserveShare::all);
  for (const auto index : stored_indexes(shard)) {
    auto state = IndexState::read(shard, index);
    Cursor nodes(shard.reader(), Family::indexes, keys::index(store.id(), index, keys::IndexPart::summary));
    nodes.seek(KeyRange::all());
    if (!state || state->phase != IndexState::Phase::following || state->rows == 0 || nodes.next()) continue;
    state->phase = IndexState::Phase::summarising;
    state->write(batch, store.id(), index);
  }
  batch.commit(Durability::logged);
}

/// The uuids of the databases that still have the shards with which they were created or joined.
std::set<std::string> never_resharded(const CatalogStore& catalog) {
  std::set<std::string> uuids;
  for (const auto& [key, value] : catalog.mirror()) {
    if (!key.starts_with(cluster::key::kDatabases)) continue;
    const auto entry = cluster::decode_record<cluster::DatabaseEntry>(value);
    if (entry.last_shard == entry.shards.size()) uuids.insert(entry.record.uuid);
  }
  return uuids;
}

/// Format 1 had records of its own for a standalone node's databases and jobs. They become keys of its directory.
void convert_standalone_catalog(CatalogStore& catalog) {
  auto& engine = catalog.engine();
  const auto self = cluster::node_id_of(catalog.node_uuid());
  if (catalog.mirror().empty() && !catalog.replicas().empty()) {
    // The node stopped while it founded a cluster, after it had given its databases to etcd.
    const cluster::ClusterRecord founding{catalog.node_uuid(), "", self};
    catalog.change_mirror({{cluster::key::kCluster, encode_record(founding)}}, Durability::logged);
  }

  for (const auto& database : catalog.format_1_databases()) {
    Batch batch(engine);
    batch.allow(ReserveShare::all);
    for (std::uint64_t number = 0; const auto& shard : database.shards) {
      erase_keys(engine, Family::changes, keys::format_1_log(shard.id));
      CatalogStore::add_replica(batch, {database.uuid, ++number, 1, shard.id});
      // The existing data counts as a first entry that no log has, so further replicas start from a snapshot.
      cluster::Applied{{1, 1}}.write(batch, shard.id);
    }
    const auto entry = cluster::standalone_entry(database, self);
    CatalogStore::change_mirror(batch, {{cluster::key::kDatabases + database.name, encode_record(entry)}});
    CatalogStore::erase_format_1_database(batch, database.name);
    batch.commit(Durability::logged);
  }

  // A cluster's founder has its old jobs here too, but etcd has the current ones.
  const bool is_standalone = !cluster::belongs_to_cluster(catalog.mirror());
  for (const auto& job : catalog.jobs("reshard/")) {
    if (is_standalone) catalog.change_mirror({{cluster::key::kJobs + job.key, job.json}}, Durability::logged);
    catalog.erase_job(job.key);
  }
}

void migrate_from_format_1(CatalogStore& catalog, WallTime now) {
  // Format 1 kept no record of the shards that it had reclaimed.
  catalog.note_all_as_reclaimed();
  convert_standalone_catalog(catalog);
  const auto sound = never_resharded(catalog);
  for (const auto& replica : catalog.replicas()) {
    // No step needs to know whether the database is partitioned.
    const ShardStore store(catalog.engine(), replica.id, false, 0);
    count_local_documents(store);
    add_times(store, now);
    list_conflicted(store);
    convert_log_entries(store);
    // Resharding a cluster under writes could leave a replica's indexes without some of those writes.
    if (!sound.contains(replica.database)) discard_indexes(store);
    start_missing_summaries(store);
  }
}

}  // namespace

void migrate(const std::filesystem::path& folder, CatalogStore& catalog, WallTime now) {
  const auto format = read_format(folder);
  if (format == kFormatVersion) return;
  spdlog::info("bringing the data folder from format {} to format {}", format, kFormatVersion);
  migrate_from_format_1(catalog, now);
  sync_store(catalog.engine());
  write_format(folder);
}

}  // namespace sectional
