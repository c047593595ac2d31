#include "tests/faults/damage.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "cluster/directory/records.hpp"
#include "query/index/index_state.hpp"
#include "query/index/summary_node.hpp"
#include "server/cluster/standalone.hpp"
#include "storage/catalog/catalog_store.hpp"
#include "storage/shard/blobs.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

using keys::IndexPart;

constexpr Sequence kFarAhead = 1'000'000;

class Vandal {
 public:
  explicit Vandal(Engine& engine) : engine_(engine) {}

  void run(const std::string& kind) {
    auto all = of_documents();
    all.merge(of_changes());
    all.merge(of_indexes());
    all.at(kind)();
    batch_.commit(Durability::synced);
  }

 private:
  using Kinds = std::map<std::string, std::function<void()>>;

  Kinds of_documents() {
    const auto chunks = blobs_.key(BlobStore::kChunks);
    return {
        {"catalog-gap", [this] { shorten_first_range(); }},
        {"founding-unfinished", [this] { mark_as_founding(); }},
        {"stray-shard", [this] { batch_.put(Family::changes, keys::counters(ShardId{kFarAhead}, Scope()), ""); }},
        {"document-malformed", [this] { set_last(Family::documents, keys::documents(id_), "?"); }},
        {"conflict-missing", [this] { erase_last(Family::documents, keys::conflict_bodies(id_)); }},
        {"conflict-extra", [this] { batch_.put(Family::documents, keys::conflict_body(id_, "a:b", {1, "c"}), "0{}"); }},
        {"blob-missing", [this] { erase_last(Family::attachments, blobs_.key(BlobStore::kBlobs)); }},
        {"chunk-missing", [this, chunks] { erase_last(Family::attachments, chunks); }},
        {"chunk-changed", [this, chunks] { set_last(Family::attachments, chunks, "other"); }},
        {"chunk-extra", [this, chunks] { batch_.put(Family::attachments, chunks + new_blob_name(0), "x"); }},
    };
  }

  Kinds of_changes() {
    const auto of_shard = [this](void (*change)(Counters&)) {
      return [this, change] { recount(keys::counters(id_, Scope()), change); };
    };
    const auto partitions = keys::counters(id_, Scope());
    const auto changes = keys::changes(id_, Scope());
    return {
        {"counter-documents", of_shard([](Counters& counters) { ++counters.documents; })},
        {"counter-bytes", of_shard([](Counters& counters) { --counters.external_bytes; })},
        {"counter-sequence", of_shard([](Counters& counters) { --counters.last_sequence; })},
        {"counter-purges", of_shard([](Counters& counters) { counters.purges = 0; })},
        {"counter-census", of_shard([](Counters& counters) { ++counters.partitions.singletons; })},
        {"counter-conflicted", of_shard([](Counters& counters) { counters.conflicted = 0; })},
        {"counter-batch", of_shard([](Counters& counters) { counters.last_batch = 0; })},
        {"counter-partition",
         [this, partitions] {
           recount(last(Family::changes, partitions).first, [](Counters& counters) { ++counters.deleted; });
         }},
        {"counter-missing", [this, partitions] { erase_last(Family::changes, partitions); }},
        {"change-missing", [this, changes] { erase_last(Family::changes, changes); }},
        {"change-extra", [this, changes] { batch_.put(Family::changes, changes + keys::sequence(kFarAhead), "a:b"); }},
        {"change-revision",
         [this, changes] {
           const auto [key, entry] = last(Family::changes, changes);
           RevisionTree other;
           other.merge(RevisionPath::of({7, "abc"}), false, 0);
           batch_.put(Family::changes, key, ChangeEntry::encode(ChangeEntry::id(entry), other));
         }},
        {"conflicted-missing", [this] { erase_last(Family::changes, keys::conflicted(id_)); }},
        {"tombstone-time-missing", [this] { erase_last(Family::changes, keys::tombstones_by_time(id_)); }},
        {"tombstone-time-extra",
         [this] { batch_.put(Family::changes, keys::tombstone_by_time(id_, {}, kFarAhead), "a:b"); }},
        {"partition-change-missing", [this] { erase_last(Family::changes, keys::partition_changes(id_)); }},
    };
  }

  Kinds of_indexes() {
    const auto counts = [this](IndexPart part) { return keys::index(id_, keys::kDocumentCounts, part); };
    return {
        {"counts-summary", [this, counts] { change_node(counts(IndexPart::summary), 0, miscount); }},
        {"counts-tally",
         [this, counts] {
           std::string record;
           CountDelta{"a:b", true}.append_to(record);
           batch_.put(Family::indexes, counts(IndexPart::deltas) + keys::sequence(kFarAhead), record);
         }},
        {"row-missing", [this] { erase_last(Family::indexes, index(IndexPart::rows)); }},
        {"row-changed", [this] { set_last(Family::indexes, index(IndexPart::rows), "other"); }},
        {"row-extra",
         [this] {
           const auto [key, value] = last(Family::indexes, index(IndexPart::rows));
           batch_.put(Family::indexes, key + 'x', value);
         }},
        {"list-missing", [this] { erase_last(Family::indexes, index(IndexPart::keys_of_document)); }},
        {"list-extra", [this] { batch_.put(Family::indexes, index(IndexPart::keys_of_document) + "a:b", ""); }},
        {"state-ahead", [this] { change_state([](IndexState& state) { state.checkpoint = kFarAhead; }); }},
        {"state-totals", [this] { change_state([](IndexState& state) { ++state.bytes; }); }},
        {"summary-count", [this] { change_node(index(IndexPart::summary), 0, miscount); }},
        {"summary-reduction", [this] { change_node(index(IndexPart::summary), 0, swap_reductions); }},
        {"summary-parent", [this] { change_node(index(IndexPart::summary), 1, miscount); }},
        {"summary-missing", [this] { erase_last(Family::indexes, index(IndexPart::summary)); }},
    };
  }

  static void miscount(SummaryNode& node) { ++node.entries.front().count; }
  static void swap_reductions(SummaryNode& node) {
    std::swap(node.entries.at(0).reduction, node.entries.at(1).reduction);
  }

  std::string index(IndexPart part) { return keys::index(id_, stored_indexes(shard_).at(0), part); }

  std::pair<std::string, std::string> last(Family family, const std::string& prefix) {
    Cursor cursor(shard_.reader(), family, prefix);
    cursor.seek(KeyRange::all(), Direction::descending);
    if (!cursor.next()) throw std::runtime_error("There is no such record.");
    return {prefix + std::string(cursor.key()), std::string(cursor.value())};
  }

  void erase_last(Family family, const std::string& prefix) { batch_.erase(family, last(family, prefix).first); }
  void set_last(Family family, const std::string& prefix, std::string_view value) {
    batch_.put(family, last(family, prefix).first, value);
  }

  void recount(const std::string& key, void (*change)(Counters&)) {
    auto counters = Counters::decode(shard_.reader().get(Family::changes, key).value());
    change(counters);
    batch_.put(Family::changes, key, counters.encode());
  }

  void change_state(void (*change)(IndexState&)) {
    const auto first = stored_indexes(shard_).at(0);
    auto state = IndexState::read(shard_, first).value();
    change(state);
    state.write(batch_, id_, first);
  }

  void change_node(const std::string& prefix, std::uint64_t level, void (*change)(SummaryNode&)) {
    Cursor nodes(shard_.reader(), Family::indexes, prefix);
    for (nodes.seek(KeyRange::all()); nodes.next();) {
      auto node = SummaryNode::decode(nodes.value());
      if (node.level != level) continue;
      change(node);
      return batch_.put(Family::indexes, prefix + std::string(nodes.key()), node.encode());
    }
    throw std::runtime_error("There is no such node.");
  }

  /// The entry of the database whose name comes last.
  cluster::DatabaseEntry last_entry() const {
    const auto keys = catalog_.mirror();
    const auto end = keys.lower_bound(key_after_prefix(cluster::key::kDatabases).value());
    return cluster::decode_record<cluster::DatabaseEntry>(std::prev(end)->second);
  }

  /// The first replica that this node has of that database.
  ShardId first_replica() const {
    const auto replicas = catalog_.replicas();
    const auto found = std::ranges::find(replicas, last_entry().record.uuid, &ReplicaRecord::database);
    if (found == replicas.end()) throw std::runtime_error("There is no such shard.");
    return found->id;
  }

  /// Leaves the folder as if its node had stopped in the middle of founding a cluster.
  void mark_as_founding() {
    const cluster::ClusterRecord founding{catalog_.node_uuid(), "", cluster::node_id_of(catalog_.node_uuid())};
    CatalogStore::change_mirror(batch_, {{cluster::key::kCluster, encode_record(founding)}});
  }

  void shorten_first_range() {
    auto entry = last_entry();
    --entry.shards.front().range.last;
    CatalogStore::change_mirror(batch_, {{cluster::key::kDatabases + entry.record.name, encode_record(entry)}});
  }

  Engine& engine_;
  CatalogStore catalog_{engine_};
  const ShardId id_ = first_replica();
  Budget budget_ = Budget::unlimited();
  ShardReader shard_{engine_, id_, budget_};
  BlobStore blobs_{shard_.reader(), id_};
  Batch batch_{engine_};
};

}  // namespace

void damage(Engine& engine, const std::string& kind) {
  Vandal(engine).run(kind);
}

}  // namespace sectional
