#include "storage/shard/shard_writer.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "model/attachment.hpp"
#include "model/routing.hpp"
#include "storage/shard/ancestry.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

/// A document's share of every counter but `external_bytes`, which follows each mutation.
Counters contribution(std::string_view id, const DocumentRecord& record, std::size_t record_bytes) {
  const auto& winner = record.tree.winner();
  Counters share{winner.deleted ? 0U : 1U, winner.deleted ? 1U : 0U, 0,
                 id.size() + record_bytes + record.bytes_apart + record.ancestry.bytes, record.sequence};
  for (const auto& node : record.tree.nodes()) {
    if (!node.leaf || &node == &winner) continue;
    share.active_bytes += node.size;
    if (!node.deleted) share.conflicted = 1;
  }
  return share;
}

/// What a partition adds to its shard's partition counts.
PartitionCounts partition_counts_of(const Counters& partition) {
  return {partition.documents + partition.deleted > 0 ? 1U : 0U, partition.documents > 0 ? 1U : 0U,
          partition.documents == 1 ? 1U : 0U};
}

/// A document that has changed often mostly changes little, so its old bodies are stored as differences. Every so many
/// is whole, which bounds the work of reading one.
std::string encode_old_body(const RevisionBody& old, const Revision& revision, const RevisionMutation& next,
                            bool is_new) {
  constexpr std::uint64_t kFirstAsDifference = 32;
  constexpr std::uint64_t kWholeEvery = 16;
  const bool is_whole = revision.generation < kFirstAsDifference || revision.generation % kWholeEvery == 0;
  if (is_whole || old.deleted || !is_new || next.path.generation != revision.generation + 1) return old.encode();
  return BodyDifference::between(old.json, next.path.newest(), next.body).encode();
}

/// Calls `use` for the whole shard, and for the partition if there is one.
template <class Use>
void for_each_scope(const Scope& partition, Use use) {
  use(Scope());
  if (partition) use(partition);
}

}  // namespace

RevisionTree& ShardWriter::OpenDocument::tree() {
  if (!purged.empty()) record.tree.purge(std::exchange(purged, {}));
  return record.tree;
}

const RevisionTree::Node* ShardWriter::OpenDocument::leaf(const Revision& revision) const {
  const auto* node = record.tree.find(revision);
  return node != nullptr && node->leaf && !purged.contains(revision) ? node : nullptr;
}

ShardWriter::ShardWriter(ShardStore& store, Batch& batch, CounterCache* cache, std::span<const Batch* const> earlier)
    : store_(store), batch_(batch), cache_(cache), reader_(store, budget_) {
  reader_.reader().read_through(earlier);
}

ShardWriter::OpenDocument& ShardWriter::open(const std::string& id) {
  const auto [place, added] = documents_.try_emplace(id);
  auto& document = place->second;
  if (!added) return document;
  const auto load = [&](std::string_view stored) {
    document.record = DocumentRecord::decode(stored);
    document.stored = contribution(id, document.record, stored.size());
    if (document.record.bytes_apart == 0)
      document.bodies[document.record.tree.winner().revision] = std::move(document.record.body);
    if (document.record.ancestry.segments > 0) document.stored_tree = document.record.tree;
  };
  if (const auto live = reader_.reader().get(Family::documents, keys::documents(store_.id()) + id)) {
    load(*live);
  } else if (counters(store_.partition_of(id)).deleted > 0) {
    const auto stored = reader_.reader().get(Family::documents, keys::tombstones(store_.id()) + id);
    if (!stored) return document;
    const auto tombstone = Tombstone::decode(*stored);
    load(tombstone.record);
    document.stored_time = document.time = tombstone.time;
  }
  return document;
}

const RevisionTree& ShardWriter::tree(const std::string& id) {
  auto& document = open(id);
  return document.record.ancestry.segments > 0 ? whole_tree(id, document) : document.tree();
}

// The tree is stemmed before the growths are merged, so it is the same whenever in the batch it is first needed.
RevisionTree& ShardWriter::whole_tree(const std::string& id, OpenDocument& document) {
  if (!document.whole_tree) {
    document.whole_tree = read_whole_tree(reader_.reader(), store_.id(), id,
                                          {.tree = document.stored_tree, .ancestry = document.record.ancestry});
  }
  for (const auto& growth : std::exchange(document.growths, {}))
    document.whole_tree->merge(growth.path, growth.deleted, growth.size);
  return *document.whole_tree;
}

void ShardWriter::take_in_ancestry(const std::string& id, OpenDocument& document) {
  if (document.record.ancestry.segments == 0) return;
  document.record.tree = std::move(whole_tree(id, document));
  erase_ancestry(batch_, store_.id(), id, document.record.ancestry);
  document.wants_write = true;
}

RevisionTree::Merge ShardWriter::merge_path(OpenDocument& document, const RevisionMutation& mutation,
                                            std::uint64_t size) {
  if (document.record.ancestry.segments > 0) {
    only_grows_leaf(document.record, mutation.path, mutation.revs_limit)
        ? document.growths.push_back({mutation.path, mutation.deleted, size})
        : take_in_ancestry(mutation.id, document);
  }
  return document.tree().merge(mutation.path, mutation.deleted, size);
}

std::string ShardWriter::body_of(const std::string& id, const Revision& leaf) {
  const auto& bodies = open(id).bodies;
  const auto in_hand = bodies.find(leaf);
  return in_hand != bodies.end() ? in_hand->second : reader_.conflict_body(id, leaf).json;
}

Document ShardWriter::winner(const std::string& id) {
  auto& document = open(id);
  const auto& leaf = document.tree().winner();
  Document found{id, leaf.revision, leaf.deleted, body_of(id, leaf.revision), document.record.sequence};
  list_conflicts(document.tree(), found);
  return found;
}

std::optional<KeptAnswer>& ShardWriter::open_answer(const Scope& owner, const std::string& key) {
  const auto [place, added] = answers_.try_emplace({owner, key});
  if (added) place->second = reader_.kept_answer(owner, key);
  return place->second;
}

void ShardWriter::set_answer(const Scope& owner, const std::string& key, std::optional<KeptAnswer> kept) {
  const auto stored_key = keys::answers(store_.id(), owner) + key;
  kept ? batch_.put(Family::documents, stored_key, kept->encode()) : batch_.erase(Family::documents, stored_key);
  const auto size = kept ? kept->counted_size(key) : 0;
  const auto before = std::exchange(open_answer(owner, key), std::move(kept));
  if (!owner) return;
  counters(owner).answer_bytes += size - (before ? before->counted_size(key) : 0);
  changed_locally_.insert(owner);
}

void ShardWriter::apply(const ForgetAnswer& forget) {
  if (const auto& kept = open_answer(forget.owner, forget.key); kept && kept->time == forget.time)
    set_answer(forget.owner, forget.key, std::nullopt);
}

bool ShardWriter::has_partition(const Scope& partition) {
  const auto& held = counters(partition);
  return held.documents + held.deleted + held.external_bytes + held.local_bytes > 0;
}

void ShardWriter::apply(const CountUsage& count) {
  const auto key = keys::usage(store_.id(), count.owner);
  const auto [place, added] = usages_.try_emplace(count.owner);
  auto& usage = place->second;
  try {
    if (const auto stored = added ? reader_.reader().get(Family::documents, key) : std::nullopt)
      usage = PartitionUsage::decode(*stored);
  } catch (const Error& error) {
    // Counts that are damaged start again, so that they hold up no write.
    if (error.cause() != ErrorCause::data_corruption) throw;
  }
  count.is_total ? usage.raise_to(count.usage) : void(usage += count.usage);
  batch_.put(Family::documents, key, usage.encode());
}

void ShardWriter::apply(const ForgetUsage& forget) {
  usages_[forget.owner] = {};
  batch_.erase(Family::documents, keys::usage(store_.id(), forget.owner));
}

std::uint64_t& ShardWriter::open_local(const PartitionKey& owner, const std::string& id) {
  const auto [place, added] = local_sizes_.try_emplace({owner, id});
  if (const auto stored = added ? reader_.local(owner, id) : std::nullopt) place->second = stored->counted_size(id);
  return place->second;
}

Counters& ShardWriter::counters(const Scope& scope) {
  static const std::string whole_shard;
  const auto [place, added] = counters_.try_emplace(scope ? scope->text() : whole_shard);
  if (!added) return place->second;
  const auto* cached = cache_ != nullptr ? cache_->find(keys::counters(store_.id(), scope)) : nullptr;
  return place->second = cached != nullptr ? *cached : reader_.counters(scope);
}

void ShardWriter::apply(Mutation mutation) {
  std::visit([this](auto& which) { apply(which); }, mutation);
}

void ShardWriter::apply(LocalMutation& mutation) {
  const auto key = keys::local_documents(store_.id(), mutation.owner) + mutation.id;
  if (mutation.id.starts_with(kOwnLocalPrefix)) store_.note_own_local_write();
  if (mutation.record) {
    if (mutation.record->written == WallTime()) mutation.record->written = time_;
    batch_.put(Family::documents, key, mutation.record->encode());
  } else {
    batch_.erase(Family::documents, key);
  }
  if (!mutation.owner) return;
  const auto size = mutation.record ? mutation.record->counted_size(mutation.id) : 0;
  counters(mutation.owner).local_bytes += size - std::exchange(open_local(*mutation.owner, mutation.id), size);
  changed_locally_.insert(mutation.owner);
}

void ShardWriter::apply(RevisionMutation& mutation) {
  auto& document = open(mutation.id);
  const auto size = counted_size(mutation.deleted, mutation.body);
  const auto merge = merge_path(document, mutation, size);
  std::uint64_t freed = 0;
  for (const auto& node : merge.superseded) {
    const RevisionBody old{node.deleted, take_body(mutation.id, document, node.revision)};
    // On a full disk, a deletion must not cost as much as the body that it deletes.
    if (!mutation.drops_old_body && (!mutation.deleted || store_.engine().accepts_documents())) {
      batch_.put(Family::history, keys::old_body(store_.id(), mutation.id, node.revision),
                 encode_old_body(old, node.revision, mutation, merge.added_leaf));
    }
    if (has_attachments(old.json)) blobs_.mark_for_sweep(batch_, mutation.id);
    freed += node.size;
  }
  for (const auto& blob : mutation.blobs) blobs_.add(batch_, mutation.id, blob);
  if (mutation.in_batch) store_.set_has_batches();
  document.got_revision = true;
  if (merge.added_leaf) document.bodies[mutation.path.newest()] = std::move(mutation.body);
  document.record.sequence = mutation.sequence;
  document.time = mutation.time == WallTime() ? time_ : mutation.time;
  document.revs_limit = mutation.revs_limit;
  for_each_scope(store_.partition_of(mutation.id), [&](const Scope& scope) {
    auto& sums = counters(scope);
    sums.external_bytes += (merge.added_leaf ? size : 0) - freed;
    if (mutation.in_batch) sums.last_batch = mutation.sequence;
  });
}

void ShardWriter::apply(const PurgeMutation& mutation) {
  auto& document = open(mutation.id);
  take_in_ancestry(mutation.id, document);
  std::uint64_t freed = 0;
  // The revision may be an ancestor here, since a replica that batches its commits differently stems at other times.
  if (const auto* leaf = document.leaf(mutation.leaf)) {
    freed = leaf->size;
    take_body(mutation.id, document, mutation.leaf);
    document.purged.insert(mutation.leaf);
  }
  apply(PurgeRecord{mutation.id, mutation.sequence, mutation.leaf.text()});
  document.record.sequence = mutation.sequence;
  document.time = time_;
  if (mutation.sweeps_later) blobs_.mark_for_sweep(batch_, mutation.id);
  document.wants_sweep = !mutation.sweeps_later;
  for_each_scope(store_.partition_of(mutation.id), [&](const Scope& scope) {
    counters(scope).external_bytes -= freed;
    ++counters(scope).purges;
  });
}

void ShardWriter::apply(const PurgeRecord& record) {
  const auto key = keys::purge_records(store_.id()) + record.id + keys::sequence(record.purged_at);
  if (record.revision.empty()) return batch_.erase(Family::documents, key);
  // On a full disk, a purge must go through without its record.
  if (store_.engine().accepts_documents()) batch_.put(Family::documents, key, record.revision);
}

void ShardWriter::apply(const EraseDocument& erasure) {
  auto& document = open(erasure.id);
  const auto leaves = document.tree().leaves();
  document.record.sequence = std::max(document.record.sequence, erasure.sequence);
  for_each_scope(store_.partition_of(erasure.id), [&](const Scope& scope) {
    auto& sums = counters(scope);
    for (const auto* leaf : leaves) sums.external_bytes -= leaf->size;
    sums += {.purges = leaves.size(), .erased_through = document.record.sequence};
  });
  for (const auto* leaf : leaves) take_body(erasure.id, document, leaf->revision);
  document.wants_write = !leaves.empty();
  document.record.tree = {};
  erase_ancestry(batch_, store_.id(), erasure.id, document.record.ancestry);
  if (erasure.sweeps_later) blobs_.mark_for_sweep(batch_, erasure.id);
  document.wants_sweep = !erasure.sweeps_later;
}

void ShardWriter::apply(const DiscardHistory& /*discard*/) {
  batch_.erase_prefix(Family::history, keys::shard(store_.id()));
}

void ShardWriter::apply(const StemDocument& stem) {
  auto& document = open(stem.id);
  take_in_ancestry(stem.id, document);
  document.revs_limit = stem.revs_limit;
  document.wants_write = document.wants_write || !document.tree().empty();
}

void ShardWriter::apply(const AddOldBody& old) {
  batch_.put(Family::history, keys::old_body(store_.id(), old.id, old.revision), old.body.encode());
}

void ShardWriter::apply(const CountPurges& past) {
  for_each_scope(past.partition, [&](const Scope& scope) {
    counters(scope) +=
        {.last_sequence = past.last_sequence, .purges = past.purges, .erased_through = past.erased_through};
    changed_.insert(scope);
  });
}

void ShardWriter::sweep(const std::string& id, const OpenDocument& document) {
  // The reader cannot see what this batch adds, so a document that got a revision is left for the next sweep.
  if (document.got_revision) return blobs_.mark_for_sweep(batch_, id);
  std::set<std::string, std::less<>> in_use;
  for (const auto* leaf : document.record.tree.leaves()) {
    for (auto& attachment : stored_attachments(body_of(id, leaf->revision)))
      in_use.insert(std::move(attachment.digest));
  }
  blobs_.sweep(batch_, id, [&](std::string_view digest) { return in_use.contains(digest); });
  batch_.erase_prefix(Family::history, keys::old_bodies(store_.id(), id));
}

std::string ShardWriter::take_body(const std::string& id, OpenDocument& document, const Revision& revision) {
  if (auto in_hand = document.bodies.extract(revision)) return std::move(in_hand.mapped());
  batch_.erase(Family::documents, keys::conflict_body(store_.id(), id, revision));
  return reader_.conflict_body(id, revision).json;
}

void ShardWriter::erase_stored(const std::string& id, const OpenDocument& document, bool stays_live) {
  if (document.stored.documents > 0 && !stays_live) batch_.erase(Family::documents, keys::documents(store_.id()) + id);
  if (!document.stored_time) return;
  batch_.erase(Family::documents, keys::tombstones(store_.id()) + id);
  batch_.erase(Family::changes,
               keys::tombstone_by_time(store_.id(), *document.stored_time, document.stored.last_sequence));
}

Counters ShardWriter::write_record(const std::string& id, OpenDocument& document) {
  auto& record = document.record;
  const bool is_live = !record.tree.empty() && !record.tree.winner().deleted;
  erase_stored(id, document, is_live);
  if (record.tree.empty()) {
    if (!indexed_through_) indexed_through_ = store_.indexed_through();
    if (record.sequence > *indexed_through_)
      batch_.put(Family::changes, keys::purges(store_.id()) + keys::sequence(record.sequence), id);
    return {.last_sequence = record.sequence};
  }
  if (is_due_for_rewrite(record.ancestry)) take_in_ancestry(id, document);
  if (record.ancestry.segments == 0) record.tree.stem(document.revs_limit);
  store_ancestors(batch_, store_.id(), id, record, document.revs_limit);
  record.body = take_body(id, document, record.tree.winner().revision);
  record.bytes_apart = record.body.size() > DocumentRecord::kLargestInlineBody ? record.body.size() : 0;
  if (record.bytes_apart > 0) document.bodies[record.tree.winner().revision] = std::exchange(record.body, {});
  for (auto& [revision, body] : document.bodies) {
    const RevisionBody conflict{record.tree.find(revision)->deleted, std::move(body)};
    batch_.put(Family::documents, keys::conflict_body(store_.id(), id, revision), conflict.encode());
  }
  const auto encoded = record.encode();
  if (is_live) {
    batch_.put(Family::documents, keys::documents(store_.id()) + id, encoded);
  } else {
    batch_.put(Family::documents, keys::tombstones(store_.id()) + id, Tombstone{document.time, encoded}.encode());
    batch_.put(Family::changes, keys::tombstone_by_time(store_.id(), document.time, record.sequence), id);
  }
  return contribution(id, record, encoded.size());
}

void ShardWriter::write(const std::string& id, OpenDocument& document) {
  const auto& before = document.stored;
  const auto after = write_record(id, document);
  if (after.documents != before.documents) CountDelta{id, after.documents == 1}.append_to(deltas_);
  if (after.conflicted > before.conflicted) batch_.put(Family::changes, keys::conflicted(store_.id()) + id, id);
  if (after.conflicted < before.conflicted) batch_.erase(Family::changes, keys::conflicted(store_.id()) + id);
  for_each_scope(store_.partition_of(id), [&](const Scope& scope) {
    auto& sums = counters(scope);
    const auto was = partition_counts_of(sums);
    // Unsigned differences wrap, and the sums come out right.
    sums += {after.documents - before.documents, after.deleted - before.deleted, 0,
             after.active_bytes - before.active_bytes, after.last_sequence};
    sums.conflicted += after.conflicted - before.conflicted;
    if (const auto is = partition_counts_of(sums); scope) {
      counters(Scope()) += {.partitions = {is.known - was.known, is.live - was.live, is.singletons - was.singletons}};
    }
    auto key = keys::changes(store_.id(), scope);
    if (before.last_sequence != 0) changes_.emplace_back(key + keys::sequence(before.last_sequence), std::nullopt);
    put_fixed64(key, after.last_sequence);
    // A partition's documents lie together and are cheap to read, so its list has only their ids.
    if (const auto& tree = document.record.tree; !tree.empty())
      changes_.emplace_back(std::move(key), scope ? id : ChangeEntry::encode(id, tree));
    changed_.insert(scope);
  });
}

void ShardWriter::write_counters(const Scope& scope) {
  const auto key = keys::counters(store_.id(), scope);
  const auto& sums = counters(scope);
  batch_.put(Family::changes, key, sums.encode());
  if (cache_ != nullptr) cache_->keep(key, sums);
}

Sequence ShardWriter::finish() {
  for (auto& [id, document] : documents_) {
    document.tree();
    if (document.wants_sweep) sweep(id, document);
    if (document.wants_write || document.record.sequence != document.stored.last_sequence) write(id, document);
  }
  for (const auto& scope : changed_locally_) {
    if (!changed_.contains(scope)) write_counters(scope);
  }
  if (changed_.empty()) return store_.last_sequence();

  // The memtable takes keys fastest in their order. A key's erasure sorts before its new entry.
  std::ranges::sort(changes_);
  for (const auto& [key, entry] : changes_)
    entry ? batch_.put(Family::changes, key, *entry) : batch_.erase(Family::changes, key);
  for (const auto& scope : changed_) write_counters(scope);
  const auto last = counters(Scope()).last_sequence;
  if (!deltas_.empty()) {
    const auto key = keys::index(store_.id(), keys::kDocumentCounts, keys::IndexPart::deltas) + keys::sequence(last);
    batch_.put(Family::indexes, key, deltas_);
  }
  return last;
}

bool ShardWriter::has_changed_designs() const {
  for (auto at = documents_.lower_bound(std::string(kDesignPrefix)); at != documents_.end() && is_design_id(at->first);
       ++at) {
    if (at->second.record.sequence != at->second.stored.last_sequence) return true;
  }
  return false;
}

std::vector<Scope> ShardWriter::changed_scopes() const {
  return {changed_.begin(), changed_.end()};
}

std::vector<std::uint32_t> ShardWriter::changed_id_hashes() const {
  std::vector<std::uint32_t> hashes;
  hashes.reserve(documents_.size());
  for (const auto& [id, document] : documents_) {
    if (document.record.sequence != document.stored.last_sequence) hashes.push_back(routing_hash(id));
  }
  return hashes;
}

}  // namespace sectional
