#include "server/commit/removal_rules.hpp"

#include "query/expiry/expiry_rules.hpp"

namespace sectional {
namespace {

bool is_due(ShardWriter& shard, const std::string& id, const Policies& policies) {
  const auto due = policies.expiry ? policies.expiry->due_time(shard.winner(id)) : std::nullopt;
  return due && *due <= shard.time();
}

/// The deletion that a client would make, so that two servers which delete the same leaf make the same revision.
RevisionMutation deletion_of(const std::string& id, const Revision& leaf, std::uint64_t revs_limit) {
  constexpr std::string_view kNoBody = "{}";
  auto child = Revision::of_edit(&leaf, true, kNoBody);
  return {id, {child.generation, {std::move(child.hash), leaf.hash}}, true, std::string(kNoBody), 0, revs_limit};
}

}  // namespace

Removal check_removal(ShardWriter& shard, const WriteRequest& request, const Edit& edit, const Policies& policies) {
  const auto& tree = shard.recent_tree(edit.id);
  const bool erases = edit.mode == EditMode::erasure;
  if (tree.empty() || (!erases && tree.winner().deleted)) return {Error::not_found("missing")};
  const bool has_changed = shard.sequence_of(edit.id) > edit.unchanged_through;
  if (edit.mode == EditMode::expiry) {
    const bool has_same_rules = policies.expiry && policies.expiry->portable_id() == request.expiry_rules;
    if ((has_changed || !has_same_rules) && !is_due(shard, edit.id, policies)) return {Error::conflict()};
  } else if (has_changed) {
    return {Error::conflict()};
  }

  Removal removal{tree.winner().revision};
  if (erases) {
    removal.mutations.emplace_back(EraseDocument{edit.id});
    removal.takes_sequences = !tree.winner().deleted;
    return removal;
  }
  for (const auto& node : tree.nodes()) {
    if (!node.leaf || node.deleted) continue;
    auto deletion = deletion_of(edit.id, node.revision, request.revs_limit);
    deletion.drops_old_body = edit.mode == EditMode::expiry;
    removal.mutations.emplace_back(std::move(deletion));
  }
  return removal;
}

}  // namespace sectional
