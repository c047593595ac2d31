#include "server/write_rules.hpp"

#include "model/text.hpp"

namespace sectional {
namespace {

/// Local documents never conflict: the last write wins, and its revision counts on from the one that it names.
Verdict judge_local(Edit& edit) {
  if (edit.deleted) return {Revision{0, "0"}, LocalMutation{Scope(), edit.id, std::nullopt}};
  const auto named = parse_integer<std::int64_t>(edit.revisions.empty() ? "0" : edit.revisions.hashes.front());
  if (!named || *named < 0) return {Error::bad_request("Invalid rev format")};
  const auto version = static_cast<std::uint64_t>(*named) + 1;
  return {Revision{0, std::to_string(version)},
          LocalMutation{Scope(), edit.id, LocalRecord{version, std::move(edit.body)}}};
}

bool overflows_partition(ShardWriter& shard, const WriteRequest& request, const Edit& edit, const RevisionPath& path) {
  const auto partition = shard.store().partition_of(edit.id);
  if (!partition || request.max_partition_size == 0 || edit.mode == EditMode::replicated) return false;
  if (shard.external_bytes(*partition) < request.max_partition_size) return false;
  const auto* parent = path.hashes.size() > 1 ? shard.tree(edit.id).find(path.at(1)) : nullptr;
  return counted_size(edit.deleted, edit.body) > (parent != nullptr ? parent->size : 0);
}

}  // namespace

Verdict judge_edit(ShardWriter& shard, const WriteRequest& request, Edit& edit) {
  if (is_local_id(edit.id)) return judge_local(edit);

  const auto& tree = shard.tree(edit.id);
  auto resolved = resolve_edit(tree, edit);
  if (auto* error = std::get_if<Error>(&resolved)) return {std::move(*error)};
  auto& path = std::get<RevisionPath>(resolved);
  auto revision = path.newest();
  if (tree.contains(path, request.revs_limit)) return {std::move(revision)};
  if (overflows_partition(shard, request, edit, path)) {
    return {Error(ErrorKind::forbidden, "partition_overflow",
                  "Partition limit exceeded due to update on '" + excerpt(edit.id) + "'")};
  }
  return {std::move(revision),
          RevisionMutation{edit.id, std::move(path), edit.deleted, std::move(edit.body), 0, request.revs_limit}};
}

}  // namespace sectional
