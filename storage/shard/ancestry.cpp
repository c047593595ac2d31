#include "storage/shard/ancestry.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

/// A document gets its first segment at this many ancestors, so that most documents have none.
constexpr std::size_t kAncestorsForFirstSegment = 32;
constexpr std::size_t kAncestorsForLaterSegment = 8;
constexpr std::uint64_t kLeastNodesForRewrite = 512;

/// Builds one tree from a document's segments and its record's tree, the oldest first.
class TreeJoiner {
 public:
  void add(const RevisionTree& part) {
    const auto& added = part.nodes();
    std::vector<std::uint32_t> places;
    places.reserve(added.size());
    for (const auto& node : added) places.push_back(place_of(node));
    if (!leaves_.empty()) throw Error::corrupt("The segments of a revision tree do not fit together.");
    for (std::size_t i = 0; i < added.size(); ++i) {
      if (added[i].parent != RevisionTree::kNoParent) nodes_[places[i]].parent = places[added[i].parent];
      if (added[i].leaf) leaves_.emplace(added[i].revision, places[i]);
    }
  }

  RevisionTree take() { return RevisionTree(std::move(nodes_)); }

 private:
  std::uint32_t place_of(RevisionTree::Node node) {
    const auto old = node.parent == RevisionTree::kNoParent ? leaves_.extract(node.revision) : Leaves::node_type();
    if (!old) {
      nodes_.push_back(std::move(node));
      return static_cast<std::uint32_t>(nodes_.size() - 1);
    }
    node.parent = nodes_[old.mapped()].parent;
    nodes_[old.mapped()] = std::move(node);
    return old.mapped();
  }

  using Leaves = std::map<Revision, std::uint32_t>;

  std::vector<RevisionTree::Node> nodes_;
  /// The places of the last part's leaves, which the next part must have as its roots.
  Leaves leaves_;
};

}  // namespace

RevisionTree read_whole_tree(Reader& reader, ShardId shard, std::string_view id, const DocumentRecord& record) {
  if (record.ancestry.segments == 0) return record.tree;
  TreeJoiner joiner;
  for (std::uint64_t number = 0; number < record.ancestry.segments; ++number) {
    const auto segment = reader.get(Family::documents, keys::ancestry_segment(shard, id, number));
    if (!segment) throw Error::corrupt("A segment of a revision tree is missing.");
    joiner.add(decode_revision_tree(*segment));
  }
  joiner.add(record.tree);
  auto tree = joiner.take();
  tree.stem(record.ancestry.revs_limit);
  return tree;
}

bool only_grows_leaf(const DocumentRecord& record, const RevisionPath& path, std::uint64_t revs_limit) {
  if (path.hashes.size() < 2 || revs_limit != record.ancestry.revs_limit) return false;
  const auto parent = path.at(path.hashes.size() - 1);
  // A revision of a lower generation might be in a segment already.
  if (parent.generation < record.ancestry.top_generation) return false;
  for (std::size_t step = 0; step + 1 < path.hashes.size(); ++step) {
    if (record.tree.find(path.at(step)) != nullptr) return false;
  }
  const auto* node = record.tree.find(parent);
  return node != nullptr && node->leaf;
}

bool is_due_for_rewrite(const Ancestry& ancestry) {
  return ancestry.nodes - ancestry.first_nodes >= std::max(kLeastNodesForRewrite, ancestry.first_nodes / 2);
}

void store_ancestors(Batch& batch, ShardId shard, std::string_view id, DocumentRecord& record,
                     std::uint64_t revs_limit) {
  auto& ancestry = record.ancestry;
  const auto& nodes = record.tree.nodes();
  const auto least = ancestry.segments == 0 ? kAncestorsForFirstSegment : kAncestorsForLaterSegment;
  if (nodes.size() <= least) return;
  std::vector<RevisionTree::Node> leaves;
  std::ranges::copy_if(nodes, std::back_inserter(leaves), &RevisionTree::Node::leaf);
  // A segment repeats the leaves, so it saves nothing unless the ancestors outnumber them.
  if (nodes.size() - leaves.size() < std::max(least, leaves.size())) return;

  std::string segment;
  put_revision_tree(segment, record.tree);
  batch.put(Family::documents, keys::ancestry_segment(shard, id, ancestry.segments), segment);
  if (ancestry.segments++ == 0) ancestry.first_nodes = nodes.size();
  ancestry.nodes += nodes.size();
  ancestry.bytes += segment.size();
  ancestry.revs_limit = revs_limit;
  for (auto& leaf : leaves) {
    leaf.parent = RevisionTree::kNoParent;
    ancestry.top_generation = std::max(ancestry.top_generation, leaf.revision.generation);
  }
  record.tree = RevisionTree(std::move(leaves));
}

void erase_ancestry(Batch& batch, ShardId shard, std::string_view id, Ancestry& ancestry) {
  for (std::uint64_t number = 0; number < ancestry.segments; ++number)
    batch.erase(Family::documents, keys::ancestry_segment(shard, id, number));
  ancestry = {};
}

}  // namespace sectional
