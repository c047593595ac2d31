#pragma once

#include <map>

#include "storage/shard/shard_writer.hpp"

namespace sectional {

/// A shard as it would be after some mutations that may yet be dropped. It copies only the trees that those change.
class Draft {
 public:
  /// With `needs_history`, its trees are whole. Otherwise they may lack ancestors, and the mutations may only grow or
  /// purge leaves.
  Draft(ShardWriter& shard, bool needs_history) : shard_(shard), needs_history_(needs_history) {}

  const RevisionTree& tree(const std::string& id);
  /// The document at one of its leaves, without its lists of conflicts.
  Document leaf(const std::string& id, const RevisionTree::Node& node);
  /// The same for the winner, if the document is live.
  std::optional<Document> live_winner(const std::string& id);
  /// What `live_winner` would give after one more mutation.
  std::optional<Document> live_winner_after(const RevisionMutation& mutation);

  /// Returns by how many bytes the document grows.
  std::int64_t add(const RevisionMutation& mutation);
  void add(const PurgeMutation& mutation);

 private:
  struct Changed {
    RevisionTree tree;
    /// The bodies of the leaves that the shard does not have.
    std::map<Revision, std::string> bodies;
  };

  Changed& open(const std::string& id);

  ShardWriter& shard_;
  const bool needs_history_;
  std::map<std::string, Changed> changed_;
};

}  // namespace sectional
