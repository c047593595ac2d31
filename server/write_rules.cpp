#include "server/write_rules.hpp"

#include "model/attachment.hpp"
#include "model/text.hpp"

namespace sectional {
namespace {

/// Local documents never conflict: the last write wins, and its revision counts on from the one that it names.
Verdict judge_local(const Scope& owner, Edit& edit) {
  if (edit.deleted) return {Revision{0, "0"}, LocalMutation{owner, edit.id, std::nullopt}};
  const auto named = parse_integer<std::int64_t>(edit.revisions.empty() ? "0" : edit.revisions.hashes.front());
  if (!named || *named < 0) return {Error::bad_request("Invalid rev format")};
  const auto version = static_cast<std::uint64_t>(*named) + 1;
  return {Revision{0, std::to_string(version)},
          LocalMutation{owner, edit.id, LocalRecord{version, std::move(edit.body)}}};
}

bool overflows_partition(ShardWriter& shard, const WriteRequest& request, const Edit& edit, const RevisionPath& path) {
  const auto partition = shard.store().partition_of(edit.id);
  if (!partition || request.max_partition_size == 0) return false;
  if (edit.mode == EditMode::replicated && !request.limits_replicated_edits) return false;
  if (shard.external_bytes(*partition) < request.max_partition_size) return false;
  const RevisionTree::Node* ancestor = nullptr;
  for (std::size_t step = 1; ancestor == nullptr && step < path.hashes.size(); ++step) {
    ancestor = shard.tree(edit.id).find(path.at(step));
  }
  return counted_size(edit.deleted, edit.body) > (ancestor != nullptr ? ancestor->size : 0);
}

/// Moves into the mutation the blobs that the document lacks. An error if the edit lacks one too.
std::optional<Error> take_blobs(ShardWriter& shard, Edit& edit, RevisionMutation& mutation) {
  std::set<std::string> taken;
  for (const auto& attachment : stored_attachments(mutation.body)) {
    if (shard.has_blob(edit.id, attachment.digest) || !taken.insert(attachment.digest).second) continue;
    const auto blob = edit.blobs.find(attachment.name);
    if (blob == edit.blobs.end()) return missing_stub(edit.id, attachment.name);
    mutation.blobs.push_back(std::move(blob->second));
  }
  return std::nullopt;
}

}  // namespace

Verdict judge_edit(ShardWriter& shard, const WriteRequest& request, Edit& edit) {
  if (is_local_id(edit.id)) return judge_local(request.local_owner, edit);

  const auto& tree = shard.tree(edit.id);
  auto resolved = resolve_edit(tree, edit);
  if (auto* error = std::get_if<Error>(&resolved)) return {std::move(*error)};
  auto& path = std::get<RevisionPath>(resolved);
  auto revision = path.newest();
  if (edit.mode == EditMode::purge) return {revision, PurgeMutation{edit.id, revision}};
  if (tree.contains(path, request.revs_limit)) return {std::move(revision)};
  if (overflows_partition(shard, request, edit, path)) {
    return {Error(ErrorKind::forbidden, "partition_overflow",
                  "Partition limit exceeded due to update on '" + excerpt(edit.id) + "'")};
  }
  const bool is_new = tree.find(revision) == nullptr;
  RevisionMutation mutation{edit.id, std::move(path), edit.deleted, std::move(edit.body), 0, request.revs_limit};
  if (auto error = is_new ? take_blobs(shard, edit, mutation) : std::nullopt) return {std::move(*error)};
  return {std::move(revision), std::move(mutation)};
}

}  // namespace sectional
