#include "tests/faults/record_kinds.hpp"

#include <rocksdb/db.h>

#include "query/index/index_state.hpp"
#include "storage/catalog/catalog_store.hpp"
#include "storage/engine/integrity.hpp"
#include "storage/shard/blobs.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

std::uint64_t count_keys(const Engine& engine, Family family, const std::string& prefix) {
  std::uint64_t count = 0;
  const std::unique_ptr<rocksdb::Iterator> keys(engine.db().NewIterator({}, engine.handle(family)));
  for (keys->Seek(prefix); keys->Valid() && keys->key().starts_with(prefix); keys->Next()) ++count;
  check_status(keys->status());
  return count;
}

}  // namespace

std::map<std::string, std::uint64_t> count_record_kinds(Engine& engine) {
  using enum keys::IndexPart;
  CatalogStore catalog(engine);
  std::map<std::string, std::uint64_t> counts{
      {"database", catalog.format_1_databases().size()},   {"dropped_shard", catalog.dropped_shards().size()},
      {"member_copy", catalog.replicas().size()},          {"member_mirror", catalog.mirror().size()},
      {"compaction_job", catalog.jobs("compact/").size()}, {"resharding_job", catalog.jobs("reshard/").size()}};
  counts["member_design"] = count_keys(engine, Family::catalog, "md");
  counts["member_stamp"] = count_keys(engine, Family::catalog, "ms");
  counts["reclaimed_shards"] = count_keys(engine, Family::catalog, "z");
  // The node's uuid and the next shard id.
  std::uint64_t known = 2;
  for (const auto& [kind, count] : counts) known += count;

  auto budget = Budget::unlimited();
  for (const auto id : shards_with_keys(engine)) {
    const auto add = [&](const std::string& kind, Family family, const std::string& prefix) {
      const auto count = count_keys(engine, family, prefix);
      counts[kind] += count;
      known += count;
    };
    ShardReader shard(engine, id, budget);
    const BlobStore blobs(shard.reader(), id);
    add("document", Family::documents, keys::documents(id));
    add("tombstone", Family::documents, keys::tombstones(id));
    add("conflicted", Family::changes, keys::conflicted(id));
    add("tombstone_time", Family::changes, keys::tombstones_by_time(id));
    add("conflict_body", Family::documents, keys::conflict_bodies(id));
    add("local_document", Family::documents, keys::local_documents(id));
    add("ancestry_segment", Family::documents, keys::ancestries(id));
    add("kept_answer", Family::documents, keys::answers(id));
    add("purge_record", Family::documents, keys::purge_records(id));
    add("usage", Family::documents, keys::usage(id));
    add("old_body", Family::history, keys::shard(id));
    add("counters", Family::changes, keys::counters(id, Scope()));
    add("change", Family::changes, keys::changes(id, Scope()));
    add("partition_change", Family::changes, keys::partition_changes(id));
    add("purge", Family::changes, keys::purges(id));
    add("logged_mutation", Family::changes, keys::format_1_log(id));
    add("member_entry", Family::changes, keys::entries(id));
    add("member_applied", Family::changes, keys::applied_entry(id));
    add("blob", Family::attachments, blobs.key(BlobStore::kBlobs));
    add("chunk", Family::attachments, blobs.key(BlobStore::kChunks));
    add("upload_mark", Family::attachments, blobs.key(BlobStore::kUploads));
    add("sweep_mark", Family::attachments, blobs.key(BlobStore::kMarks));
    add("counts_state", Family::indexes, keys::index(id, keys::kDocumentCounts, state));
    add("counts_summary", Family::indexes, keys::index(id, keys::kDocumentCounts, summary));
    add("tally", Family::indexes, keys::index(id, keys::kDocumentCounts, deltas));
    for (const auto index : stored_indexes(shard)) {
      add("index_state", Family::indexes, keys::index(id, index, state));
      add("index_row", Family::indexes, keys::index(id, index, rows));
      add("index_row_list", Family::indexes, keys::index(id, index, keys_of_document));
      add("index_summary", Family::indexes, keys::index(id, index, summary));
    }
  }
  std::uint64_t all = 0;
  for (const auto family :
       {Family::catalog, Family::documents, Family::changes, Family::indexes, Family::history, Family::attachments}) {
    all += count_keys(engine, family, "");
  }
  counts["unknown"] = all - known;
  return counts;
}

}  // namespace sectional
