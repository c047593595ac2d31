#include "server/shard/shard_compaction.hpp"

#include <queue>

#include "base/bytes.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

constexpr std::size_t kDocumentsPerSweep = 256;
constexpr std::size_t kRecordsPerStep = 1000;
/// A cursor keeps old files alive, so it is reopened after this many documents.
constexpr std::size_t kDocumentsPerScan = 65536;
/// A smaller shard shares its files with many others, and is left to RocksDB's own compactions.
constexpr std::uint64_t kLeastBytesToRewrite = 256 * 1024;

void sweep_documents(const ApplyAndWait& apply, BlobStore blobs, const std::atomic<bool>& cancelled) {
  for (std::string from; !cancelled;) {
    const auto ids = blobs.marked_for_sweep(from, kDocumentsPerSweep);
    if (ids.empty()) return;
    std::vector<Mutation> sweeps;
    sweeps.reserve(ids.size());
    for (const auto& id : ids) sweeps.emplace_back(SweepDocument{id});
    apply(std::move(sweeps));
    from = key_after(ids.back());
  }
}

void stem_documents(const ApplyAndWait& apply, ShardReader& reader, std::uint64_t revs_limit,
                    const std::atomic<bool>& cancelled) {
  for (std::optional<std::string> from = ""; from && !cancelled;) {
    std::vector<Mutation> stems;
    {
      DocumentCursor documents(reader);
      documents.seek({*std::exchange(from, std::nullopt), {}});
      for (std::size_t read = 0; !from && documents.next();) {
        auto record = DocumentRecord::decode(documents.record());
        if (record.ancestry.segments > 0) record = reader.record(documents.id()).value_or(DocumentRecord{});
        auto& tree = record.tree;
        const auto known = tree.nodes().size();
        tree.stem(revs_limit);
        if (tree.nodes().size() < known) stems.emplace_back(StemDocument{std::string(documents.id()), revs_limit});
        if (stems.size() == kDocumentsPerSweep || ++read == kDocumentsPerScan) from = key_after(documents.id());
      }
    }
    if (!stems.empty()) apply(std::move(stems));
  }
}

}  // namespace

void forget_purges(const ShardStore& store, Sequence through) {
  auto budget = Budget::unlimited();
  Reader reader(store.engine(), budget);
  const auto prefix = keys::purges(store.id());
  Batch batch(store.engine());
  Cursor purges(reader, Family::changes, prefix);
  for (purges.seek({"", keys::sequence(through + 1)}); purges.next();) {
    batch.erase(Family::changes, prefix + std::string(purges.key()));
  }
  batch.commit(Durability::logged);
}

void forget_answers(const ApplyAndWait& apply, const ShardStore& store, const Scope& partition, WallTime given_before,
                    const std::atomic<bool>& cancelled) {
  auto budget = Budget::unlimited();
  Reader reader(store.engine(), budget);
  const auto prefix = keys::answers(store.id());
  auto left = KeyRange::with_prefix(partition ? keys::answers(store.id(), partition).substr(prefix.size()) : "");
  for (bool has_more = true; has_more && !cancelled;) {
    std::vector<Mutation> old;
    {
      Cursor answers(reader, Family::documents, prefix);
      answers.seek(left);
      for (std::size_t read = 0; old.size() < kRecordsPerStep && read < kDocumentsPerScan; ++read) {
        if (has_more = answers.next(); !has_more) break;
        left.begin = key_after(answers.key());
        const auto kept = KeptAnswer::decode(answers.value());
        if (kept.time >= given_before) continue;
        ByteReader key(answers.key());
        old.emplace_back(
            ForgetAnswer{PartitionKey::of_document(key.sized()), std::string(key.rest()), kept.hash, kept.time});
      }
    }
    if (!old.empty()) apply(std::move(old));
  }
}

bool trim_purge_records(const ApplyAndWait& apply, const ShardStore& store, const Scope& partition,
                        std::uint64_t kept) {
  auto budget = Budget::unlimited();
  Reader reader(store.engine(), budget);
  Cursor records(reader, Family::documents, keys::purge_records(store.id()));
  const auto is_later = [](const PurgeRecord& a, const PurgeRecord& b) { return a.purged_at > b.purged_at; };
  std::priority_queue latest(is_later, std::vector<PurgeRecord>());
  std::vector<Mutation> old;
  bool had_old = false;
  for (records.seek(KeyRange::with_prefix(partition ? partition->id_prefix() : "")); records.next();) {
    const auto [id, sequence] = keys::split_purge_record(records.key());
    latest.push({std::string(id), sequence});
    if (latest.size() <= kept) continue;
    had_old = true;
    old.emplace_back(latest.top());
    latest.pop();
    if (old.size() == kRecordsPerStep) apply(std::exchange(old, {}));
  }
  if (!old.empty()) apply(std::move(old));
  return had_old;
}

void compact_shard(const ApplyAndWait& apply, const ShardStore& store, Compaction kind, std::atomic<bool>& cancelled) {
  if (store.last_sequence() == 0) return;
  auto budget = Budget::unlimited();
  ShardReader reader(store, budget);
  sweep_documents(apply, BlobStore(reader.reader(), store.id()), cancelled);
  forget_purges(store, store.indexed_through());
  if (!kind.revs_limit) return;
  stem_documents(apply, reader, *kind.revs_limit, cancelled);
  apply({DiscardHistory{}});
  const auto bytes = reader.counters(Scope()).active_bytes + shard_bytes_on_disk(store.engine(), store.id());
  if (bytes >= kLeastBytesToRewrite || !store.engine().accepts_documents())
    rewrite_shard_files(store.engine(), store.id(), cancelled);
}

void erase_unfinished_uploads(const ShardStore& store) {
  auto budget = Budget::unlimited();
  Reader reader(store.engine(), budget);
  Batch batch(store.engine());
  BlobStore(reader, store.id()).abandon_all_uploads(batch);
  batch.commit(Durability::logged);
}

}  // namespace sectional
