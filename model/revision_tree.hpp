#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "model/revision.hpp"

namespace sectional {

/// A document's known revisions: a forest, since stemming cuts old ancestors off. It holds no bodies.
/// Without stemming, the same paths give the same tree in whatever order they are merged.
/// Not for use by two threads at once, even through const methods.
class RevisionTree {
 public:
  static constexpr std::uint32_t kNoParent = std::numeric_limits<std::uint32_t>::max();

  struct Node {
    Revision revision;
    /// An index into `nodes()`.
    std::uint32_t parent = kNoParent;
    bool leaf = false;
    /// `deleted` and `size` are known for leaves only.
    bool deleted = false;
    /// The bytes that the body counts for in size counters.
    std::uint64_t size = 0;
  };

  struct Merge {
    /// False if the tree knew the whole path.
    bool changed = false;
    /// Whether the path's newest revision is new to the tree, and so a leaf.
    bool added_leaf = false;
    /// The nodes that the merge turned from leaves into ancestors, as they were before it.
    std::vector<Node> superseded;
  };

  RevisionTree() = default;
  explicit RevisionTree(std::vector<Node> nodes) : nodes_(std::move(nodes)) {}

  /// Adds a revision with its ancestry. It invalidates pointers to nodes.
  Merge merge(const RevisionPath& path, bool deleted, std::uint64_t size);
  /// Forgets every revision that is not among the newest `limit` of some leaf's path.
  void stem(std::uint64_t limit);

  /// Forgets leaves, and the ancestors that no other leaf has. The tree may become empty.
  void purge(const std::set<Revision>& leaves);

  bool empty() const { return nodes_.empty(); }
  const std::vector<Node>& nodes() const { return nodes_; }
  const Node* find(const Revision& revision) const;
  /// Whether the newest `depth` revisions of the path are in the tree already, as ancestors of one another. Where the
  /// path names another parent than the tree does, the rest of the path is ignored, as `merge` would ignore it.
  bool contains(const RevisionPath& path, std::uint64_t depth) const;
  /// The greatest live leaf, or the greatest deleted one if none lives. Requires a tree that is not empty.
  const Node& winner() const;
  /// The leaves, winner first: live before deleted, and then greatest first.
  std::vector<const Node*> leaves() const;
  /// The leaves that are `ancestor` or descend from it, in the order of `leaves()`.
  std::vector<const Node*> leaves_under(const Node& ancestor) const;
  RevisionPath path_to(const Node& node) const;

 private:
  std::optional<std::uint32_t> index_of(const Revision& revision) const;
  std::uint32_t add(Node node);
  void keep_winner(std::uint32_t newest);
  void keep_near_leaves(std::uint64_t limit);
  std::vector<std::uint32_t> oldest_first() const;

  std::vector<Node> nodes_;
  /// Node indexes by revision. Built only after several look-ups, so that a batch of n conflicts costs n log n.
  mutable std::map<Revision, std::uint32_t> index_;
  mutable unsigned lookups_ = 0;
  /// The winner's index, cached so that a batch of conflicts does not scan the tree for each edit.
  mutable std::optional<std::uint32_t> winner_;
};

}  // namespace sectional
