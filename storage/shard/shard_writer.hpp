#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "storage/shard/counter_cache.hpp"
#include "storage/shard/mutation.hpp"
#include "storage/shard/shard_store.hpp"

namespace sectional {

/// Applies mutations to one shard, into a batch. It shows the shard as the mutations so far leave it, and writes each
/// document and counter once however often it changed. Only the shard's one writer may use it.
class ShardWriter {
 public:
  /// Once a shard has been written with a cache, all its writes must use that same cache. `earlier` are batches of the
  /// shard that will commit before this one. With any, no mutation may sweep or purge, since those scan the store.
  ShardWriter(ShardStore& store, Batch& batch, CounterCache* cache = nullptr,
              std::span<const Batch* const> earlier = {});

  const ShardStore& store() const { return store_; }
  /// The commit time of the mutations that follow.
  WallTime time() const { return time_; }
  void set_time(WallTime time) { time_ = time; }

  /// The sequence of the document's latest change.
  Sequence sequence_of(const std::string& id) { return open(id).record.sequence; }
  /// The document at its winning revision. It must exist.
  Document winner(const std::string& id);
  /// The body of a leaf.
  std::string body_of(const std::string& id, const Revision& leaf);
  /// Whether a document of this id may have been erased.
  bool may_have_erased(const std::string& id) { return counters(store_.partition_of(id)).erased_through > 0; }
  /// The document's revision tree, which is empty if the document does not exist.
  const RevisionTree& tree(const std::string& id);
  /// The same with every leaf, but perhaps not all ancestors. Its cost does not grow with the document's history.
  const RevisionTree& recent_tree(const std::string& id) { return open(id).tree(); }
  /// Cheaper than `tree` between purges, since it does not rebuild the tree for the pending ones.
  bool has_leaf(const std::string& id, const Revision& revision) { return open(id).leaf(revision) != nullptr; }
  /// Only `external_bytes`, `local_bytes` and `answer_bytes` are current after each mutation. Rely on the rest only
  /// after `finish`.
  const Counters& counters_of(const PartitionKey& partition) { return counters(partition); }
  /// What a partition's local document counts for in `local_bytes`, or 0 if there is none.
  std::uint64_t local_size(const PartitionKey& owner, const std::string& id) { return open_local(owner, id); }
  const std::optional<KeptAnswer>& kept_answer(const Scope& owner, const std::string& key) {
    return open_answer(owner, key);
  }
  /// Whether the partition has a document, a tombstone or a local document.
  bool has_partition(const Scope& partition);
  bool has_opened(const std::string& id) const { return documents_.contains(id); }
  bool has_blob(const std::string& id, const std::string& digest) { return blobs_.find(id, digest).has_value(); }

  bool is_uploading(const std::string& blob_name) { return blobs_.is_uploading(blob_name); }

  /// The one way in which a shard changes.
  void apply(Mutation mutation);
  /// Completes the batch. Returns what the shard's last sequence will be once the batch commits.
  Sequence finish();
  /// After `finish`: the shard, and each partition whose documents changed.
  std::vector<Scope> changed_scopes() const;
  std::vector<std::uint32_t> changed_id_hashes() const;
  bool has_changed_designs() const;

 private:
  struct Growth {
    RevisionPath path;
    bool deleted;
    std::uint64_t size;
  };
  struct OpenDocument {
    DocumentRecord record;
    /// What the stored record contributes to the counters.
    Counters stored;
    /// The time of the stored tombstone, if there is one.
    std::optional<WallTime> stored_time;
    /// The time that the document gets if it is written as a tombstone.
    WallTime time;
    /// The bodies of leaves that are not stored under a conflict key.
    std::map<Revision, std::string> bodies;
    std::uint64_t revs_limit = std::numeric_limits<std::uint64_t>::max();
    bool got_revision = false;
    bool wants_sweep = false;
    /// Whether the record must be written although its sequence is the same.
    bool wants_write = false;
    /// Purged leaves that are still in `record.tree`. They are removed together, since each removal rebuilds the tree.
    std::set<Revision> purged;
    /// While the record has an ancestry: its tree as it is stored, and the revisions that have been merged since.
    /// From these the whole tree is made when it is first needed.
    RevisionTree stored_tree;
    std::vector<Growth> growths;
    std::optional<RevisionTree> whole_tree;

    RevisionTree& tree();
    const RevisionTree::Node* leaf(const Revision& revision) const;
  };

  OpenDocument& open(const std::string& id);
  std::uint64_t& open_local(const PartitionKey& owner, const std::string& id);
  std::optional<KeptAnswer>& open_answer(const Scope& owner, const std::string& key);
  Counters& counters(const Scope& scope);
  /// Requires a record that has an ancestry.
  RevisionTree& whole_tree(const std::string& id, OpenDocument& document);
  /// Puts the whole tree into the record, and erases its segments.
  void take_in_ancestry(const std::string& id, OpenDocument& document);
  RevisionTree::Merge merge_path(OpenDocument& document, const RevisionMutation& mutation, std::uint64_t size);
  void set_answer(const Scope& owner, const std::string& key, std::optional<KeptAnswer> kept);
  void apply(RevisionMutation& mutation);
  void apply(LocalMutation& mutation);
  void apply(KeepAnswer& keep) { set_answer(keep.owner, keep.key, std::move(keep.kept)); }
  void apply(const ForgetAnswer& forget);
  void apply(const CountUsage& count);
  void apply(const ForgetUsage& forget);
  void apply(const PurgeMutation& mutation);
  void apply(const PurgeRecord& record);
  void apply(const EraseDocument& erasure);
  void apply(const UploadChunk& chunk) {
    blobs_.upload_chunk(batch_, chunk.blob_name, chunk.number, chunk.bytes, chunk.uploader);
  }
  void apply(const AbandonUpload& upload) { blobs_.abandon_upload(batch_, upload.blob_name); }
  void apply(const SweepDocument& sweep) { open(sweep.id).wants_sweep = true; }
  void apply(const DiscardHistory& discard);
  void apply(const StemDocument& stem);
  void apply(const AddBlob& added) { blobs_.add(batch_, added.id, added.blob); }
  void apply(const AddOldBody& old);
  void apply(const MarkForSweep& mark) { blobs_.mark_for_sweep(batch_, mark.id); }
  void apply(const CountPurges& past);
  void sweep(const std::string& id, const OpenDocument& document);
  void erase_stored(const std::string& id, const OpenDocument& document, bool stays_live);
  Counters write_record(const std::string& id, OpenDocument& document);
  std::string take_body(const std::string& id, OpenDocument& document, const Revision& revision);
  void write(const std::string& id, OpenDocument& document);
  void write_counters(const Scope& scope);

  ShardStore& store_;
  Batch& batch_;
  CounterCache* cache_;
  Budget budget_ = Budget::unlimited();
  ShardReader reader_;
  BlobStore blobs_{reader_.reader(), store_.id()};
  std::map<std::string, OpenDocument> documents_;
  /// By the partition's key, which for the whole shard is empty.
  std::unordered_map<std::string, Counters> counters_;
  /// The key and the id of each entry that the changes index gains, and the key alone of each that it loses.
  std::vector<std::pair<std::string, std::optional<std::string>>> changes_;
  std::map<std::pair<PartitionKey, std::string>, std::uint64_t> local_sizes_;
  std::map<std::pair<Scope, std::string>, std::optional<KeptAnswer>> answers_;
  std::map<Scope, PartitionUsage> usages_;
  /// The scopes whose documents changed, and the partitions whose local documents or kept answers did.
  std::set<Scope> changed_;
  std::set<Scope> changed_locally_;
  std::string deltas_;
  WallTime time_;
  /// The store's `indexed_through`, once it has been needed.
  std::optional<Sequence> indexed_through_;
};

}  // namespace sectional
