#include "server/commit/draft.hpp"

namespace sectional {

const RevisionTree& Draft::tree(const std::string& id) {
  if (const auto found = changed_.find(id); found != changed_.end()) return found->second.tree;
  return needs_history_ ? shard_.tree(id) : shard_.recent_tree(id);
}

Draft::Changed& Draft::open(const std::string& id) {
  const auto found = changed_.find(id);
  return found != changed_.end() ? found->second : changed_.emplace(id, Changed{tree(id)}).first->second;
}

Document Draft::leaf(const std::string& id, const RevisionTree::Node& node) {
  const auto changed = changed_.find(id);
  const bool is_new = changed != changed_.end() && changed->second.bodies.contains(node.revision);
  return {id, node.revision, node.deleted,
          is_new ? changed->second.bodies.at(node.revision) : shard_.body_of(id, node.revision)};
}

std::optional<Document> Draft::live_winner(const std::string& id) {
  const auto& known = tree(id);
  return known.empty() || known.winner().deleted ? std::nullopt : std::optional(leaf(id, known.winner()));
}

// The usual cases need no copy of the tree, so that n conflicts of one document do not cost n².
std::optional<Document> Draft::live_winner_after(const RevisionMutation& mutation) {
  const auto& path = mutation.path;
  if (const auto& known = tree(mutation.id); known.find(path.newest()) == nullptr) {
    const auto* winner = known.empty() || known.winner().deleted ? nullptr : &known.winner().revision;
    if (!mutation.deleted && (winner == nullptr || path.newest() > *winner))
      return Document{mutation.id, path.newest(), false, mutation.body};
    const auto steps = winner != nullptr ? path.generation - winner->generation : path.hashes.size();
    if (steps >= path.hashes.size() || path.hashes[steps] != winner->hash) return live_winner(mutation.id);
  }
  auto after = *this;
  after.add(mutation);
  return after.live_winner(mutation.id);
}

std::int64_t Draft::add(const RevisionMutation& mutation) {
  auto& [known, bodies] = open(mutation.id);
  const auto size = counted_size(mutation.deleted, mutation.body);
  const auto merge = known.merge(mutation.path, mutation.deleted, size);
  if (merge.added_leaf) bodies[mutation.path.newest()] = mutation.body;
  auto growth = static_cast<std::int64_t>(merge.added_leaf ? size : 0);
  for (const auto& node : merge.superseded) {
    growth -= static_cast<std::int64_t>(node.size);
    bodies.erase(node.revision);
  }
  return growth;
}

void Draft::add(const PurgeMutation& mutation) {
  open(mutation.id).tree.purge({mutation.leaf});
}

}  // namespace sectional
