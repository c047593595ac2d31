#include "model/revision_tree.hpp"

#include <algorithm>
#include <numeric>

namespace sectional {
namespace {

using Node = RevisionTree::Node;

constexpr unsigned kLookupsBeforeIndex = 8;

bool beats(const Node* a, const Node* b) {
  return a->deleted != b->deleted ? b->deleted : a->revision > b->revision;
}

}  // namespace

std::optional<std::uint32_t> RevisionTree::index_of(const Revision& revision) const {
  if (index_.empty() && ++lookups_ > kLookupsBeforeIndex) {
    for (std::uint32_t i = 0; i < nodes_.size(); ++i) index_.emplace(nodes_[i].revision, i);
  }
  if (!index_.empty()) {
    const auto found = index_.find(revision);
    return found == index_.end() ? std::nullopt : std::optional(found->second);
  }
  const auto found = std::ranges::find(nodes_, revision, &Node::revision);
  if (found == nodes_.end()) return std::nullopt;
  return static_cast<std::uint32_t>(found - nodes_.begin());
}

std::uint32_t RevisionTree::add(Node node) {
  const auto index = static_cast<std::uint32_t>(nodes_.size());
  if (!index_.empty()) index_.emplace(node.revision, index);
  nodes_.push_back(std::move(node));
  return index;
}

void RevisionTree::keep_winner(std::uint32_t newest) {
  if (winner_ && beats(&nodes_[newest], &nodes_[*winner_])) winner_ = newest;
}

RevisionTree::Merge RevisionTree::merge(const RevisionPath& path, bool deleted, std::uint64_t size) {
  Merge result;
  auto newest = path.newest();
  const auto known = index_of(newest);
  result.changed = result.added_leaf = !known;
  auto child = known ? *known : add({std::move(newest), kNoParent, true, deleted, size});
  if (!known) keep_winner(child);

  for (std::size_t step = 1; step < path.hashes.size(); ++step) {
    if (const auto parent = nodes_[child].parent; parent != kNoParent) {
      // A revision has one parent. If the path names a different one, the rest of the path is ignored.
      if (nodes_[parent].revision.hash != path.hashes[step]) break;
      child = parent;
      continue;
    }
    auto revision = path.at(step);
    auto parent = index_of(revision);
    if (!parent) {
      parent = add({std::move(revision)});
    } else if (auto& node = nodes_[*parent]; node.leaf) {
      result.superseded.push_back(node);
      if (winner_ == parent) winner_.reset();
      node = {std::move(revision), node.parent};
    }
    child = nodes_[child].parent = *parent;
    result.changed = true;
  }
  return result;
}

std::vector<std::uint32_t> RevisionTree::oldest_first() const {
  std::vector<std::uint32_t> order(nodes_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [this](std::uint32_t i) { return nodes_[i].revision.generation; });
  return order;
}

void RevisionTree::stem(std::uint64_t limit) {
  if (nodes_.size() > limit) keep_near_leaves(limit);
}

void RevisionTree::purge(const std::set<Revision>& leaves) {
  for (const auto& leaf : leaves) nodes_[index_of(leaf).value()].leaf = false;
  keep_near_leaves(nodes_.size());
}

void RevisionTree::keep_near_leaves(std::uint64_t limit) {
  const auto order = oldest_first();
  std::vector<std::uint64_t> steps_to_leaf(nodes_.size(), limit);
  for (auto i = order.rbegin(); i != order.rend(); ++i) {
    const auto& node = nodes_[*i];
    if (node.leaf) steps_to_leaf[*i] = 0;
    if (node.parent == kNoParent) continue;
    steps_to_leaf[node.parent] = std::min(steps_to_leaf[node.parent], steps_to_leaf[*i] + 1);
  }

  std::vector<Node> kept;
  std::vector<std::uint32_t> new_index(nodes_.size(), kNoParent);
  for (const auto i : order) {
    if (steps_to_leaf[i] >= limit) continue;
    new_index[i] = static_cast<std::uint32_t>(kept.size());
    auto& node = kept.emplace_back(std::move(nodes_[i]));
    if (node.parent != kNoParent) node.parent = new_index[node.parent];
  }
  *this = RevisionTree(std::move(kept));
}

const Node* RevisionTree::find(const Revision& revision) const {
  const auto index = index_of(revision);
  return index ? &nodes_[*index] : nullptr;
}

bool RevisionTree::contains(const RevisionPath& path, std::uint64_t depth) const {
  const auto* node = find(path.newest());
  for (std::size_t step = 1; node != nullptr && step < std::min(depth, path.hashes.size()); ++step) {
    node = node->parent == kNoParent ? nullptr : &nodes_[node->parent];
    if (node != nullptr && node->revision.hash != path.hashes[step]) break;
  }
  return node != nullptr;
}

const Node& RevisionTree::winner() const {
  if (winner_) return nodes_[*winner_];
  const Node* best = &nodes_.front();
  for (const auto& node : nodes_) {
    if (node.leaf && (!best->leaf || beats(&node, best))) best = &node;
  }
  winner_ = static_cast<std::uint32_t>(best - nodes_.data());
  return *best;
}

std::vector<const Node*> RevisionTree::leaves() const {
  std::vector<const Node*> found;
  for (const auto& node : nodes_) {
    if (node.leaf) found.push_back(&node);
  }
  std::ranges::sort(found, beats);
  return found;
}

std::vector<const Node*> RevisionTree::leaves_under(const Node& ancestor) const {
  if (ancestor.leaf) return {&ancestor};
  std::vector<const Node*> found;
  std::vector<bool> under(nodes_.size());
  for (const auto i : oldest_first()) {
    const auto& node = nodes_[i];
    under[i] = &node == &ancestor || (node.parent != kNoParent && under[node.parent]);
    if (under[i] && node.leaf) found.push_back(&node);
  }
  std::ranges::sort(found, beats);
  return found;
}

RevisionPath RevisionTree::path_to(const Node& node) const {
  auto path = RevisionPath::of(node.revision);
  for (auto at = node.parent; at != kNoParent; at = nodes_[at].parent) path.hashes.push_back(nodes_[at].revision.hash);
  return path;
}

}  // namespace sectional
