#pragma once

#include <map>
#include <string>

#include "storage/mutation.hpp"
#include "storage/shard_store.hpp"

namespace sectional {

/// Applies mutations to one shard, into a batch. It shows the shard as the mutations so far leave it, and writes each
/// document and counter once however often it changed. Only the shard's one writer may use it.
class ShardWriter {
 public:
  ShardWriter(const ShardStore& store, Batch& batch);

  const ShardStore& store() const { return store_; }
  /// Empty for a document that was never written.
  const RevisionTree& tree(const std::string& id) { return open(id).record.tree; }
  std::uint64_t external_bytes(const PartitionKey& partition) { return counters(partition).external_bytes; }

  /// The one way in which a shard changes.
  void apply(Mutation mutation);
  /// Completes the batch. Returns the shard's last sequence once it commits.
  Sequence finish();

 private:
  struct OpenDocument {
    DocumentRecord record;
    /// What is stored now, as a contribution to the counters.
    Counters stored;
    /// The bodies of leaves that are not stored under a conflict key.
    std::map<Revision, std::string> bodies;
    std::uint64_t revs_limit = 0;
  };

  OpenDocument& open(const std::string& id);
  Counters& counters(const Scope& scope);
  void apply(RevisionMutation& mutation);
  void apply(const LocalMutation& mutation);
  std::string take_body(const std::string& id, OpenDocument& document, const Revision& revision);
  void write(const std::string& id, OpenDocument& document);

  const ShardStore& store_;
  Batch& batch_;
  Budget budget_ = Budget::unlimited();
  ShardReader reader_;
  std::map<std::string, OpenDocument> documents_;
  std::map<Scope, Counters> counters_;
  /// Scope, sequence and id of each entry that the changes index gains.
  std::map<std::pair<Scope, Sequence>, const std::string*> changes_;
  std::string tallies_;
};

}  // namespace sectional
