#include "server/commit/edit_rules.hpp"

#include <set>

#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "model/attachment.hpp"
#include "server/commit/partition_limit.hpp"

namespace sectional {
namespace {

Verdict check_purge(ShardWriter& shard, const Edit& edit) {
  const auto revision = edit.revisions.newest();
  if (!shard.has_leaf(edit.id, revision)) return {Error::not_found("missing")};
  return {revision, PurgeMutation{edit.id, revision}};
}

/// Adds to the mutation the blobs that the stored document lacks. Returns an error if the edit lacks one too.
std::optional<Error> add_blobs(ShardWriter& shard, const Edit& edit, RevisionMutation& mutation) {
  std::set<std::string> taken;
  for (const auto& attachment : stored_attachments(mutation.body)) {
    if (shard.has_blob(edit.id, attachment.digest) || !taken.insert(attachment.digest).second) continue;
    const auto blob = edit.blobs.find(attachment.name);
    if (blob == edit.blobs.end()) return missing_stub(edit.id, attachment.name);
    if (const auto& [digest, stored, tail] = blob->second;
        tail.size() < stored.length && !shard.is_uploading(stored.name)) {
      return Error::unavailable("The upload was given up, because its node lost its lease. Send it again.");
    }
    mutation.blobs.push_back(blob->second);
  }
  return std::nullopt;
}

/// Cuts off the part of a replicated history that the tree has already, from the leaf that it grows.
void drop_known_ancestors(const RevisionTree& tree, RevisionPath& path, std::uint64_t revs_limit) {
  for (std::size_t step = 1; step + 1 < path.hashes.size(); ++step) {
    const auto* node = tree.find(path.at(step));
    if (node == nullptr) continue;
    const RevisionPath known{path.generation - step,
                             {path.hashes.begin() + static_cast<std::ptrdiff_t>(step), path.hashes.end()}};
    if (node->leaf && tree.contains(known, revs_limit)) path.hashes.resize(step + 1);
    return;
  }
}

}  // namespace

std::optional<Error> EditRules::access_error(const Edit& edit) const {
  if (policies_.record.access.empty() || edit.is_own()) return std::nullopt;
  if (edit.operation && !request_.operations.at(*edit.operation).writes()) return std::nullopt;
  const bool is_local = is_local_id(edit.id);
  const auto partition = is_local ? request_.local_owner : shard_.store().partition_of(edit.id);
  const auto access = policies_.access_to(partition);
  if (!partition || access == PartitionAccess::open || (is_local && access == PartitionAccess::read_only))
    return std::nullopt;
  return Error::forbidden("The partition " + excerpt(partition->text()) +
                          (access == PartitionAccess::closed ? " is closed." : " is read-only."));
}

// Local documents never conflict: the last write wins, and its revision is one more than the revision that it names.
Verdict EditRules::check_local(const Edit& edit) const {
  const auto& owner = request_.local_owner;
  if (edit.deleted) return {Revision{0, "0"}, LocalMutation{owner, edit.id, std::nullopt}};
  const auto named = parse_integer<std::int64_t>(edit.revisions.empty() ? "0" : edit.revisions.hashes.front());
  if (!named || *named < 0) return {Error::bad_request("Invalid rev format")};
  const auto version = static_cast<std::uint64_t>(*named) + 1;
  LocalMutation mutation{owner, edit.id, LocalRecord{version, edit.body}};
  if (PartitionLimit(shard_, request_, policies_).refuses(mutation)) return {PartitionLimit::overflow(edit)};
  return {Revision{0, std::to_string(version)}, std::move(mutation)};
}

void EditRules::salt(const RevisionTree& tree, const Edit& edit, std::string& hash) const {
  if (edit.mode != EditMode::interactive) return;
  if (!request_.salt.empty()) {
    hash = to_hex(md5({request_.salt, hash})).replace(0, request_.mark.size(), request_.mark);
  } else if (tree.empty() && shard_.may_have_erased(edit.id)) {
    // A client may still have the history of an erased document, and would take a first revision that it knows for an
    // old one. So the same body must not give the same hash again.
    hash = random_uuid();
  }
}

Verdict EditRules::check_revision(const RevisionTree& tree, const Edit& edit, bool has_own_attachments) const {
  auto resolved = resolve_edit(tree, edit);
  if (auto* error = std::get_if<Error>(&resolved)) return {std::move(*error)};
  auto& path = std::get<RevisionPath>(resolved);
  salt(tree, edit, path.hashes.front());
  auto revision = path.newest();
  if (tree.contains(path, request_.revs_limit)) return {std::move(revision)};
  const bool is_new = tree.find(revision) == nullptr;
  if (is_new && !tree.empty()) drop_known_ancestors(tree, path, request_.revs_limit);
  RevisionMutation mutation{edit.id, std::move(path), edit.deleted, edit.body, 0, request_.revs_limit};
  if (auto error = is_new && has_own_attachments ? add_blobs(shard_, edit, mutation) : std::nullopt)
    return {std::move(*error)};
  return {std::move(revision), std::move(mutation)};
}

Verdict EditRules::check_operation(Draft& draft, const Edit& edit) {
  auto plan = operations_.plan(shard_, draft, edit);
  const auto& operation = request_.operations.at(edit.operation.value());
  const auto& tree = draft.tree(edit.id);
  auto verdict = plan.edit ? check_revision(tree, *plan.edit, !operation.change) : Verdict{std::move(plan.result)};
  if (verdict.is_refusal()) return verdict;
  for (auto& leaf : plan.conflicts) {
    auto deletion = check_revision(tree, {edit.id, RevisionPath::of(std::move(leaf)), true, "{}"}, false);
    if (auto* mutation = deletion.revision()) verdict.of_conflicts.push_back(std::move(*mutation));
  }

  const bool is_rehearsed = request_.is_rehearsal && operation.writes();
  if ((!is_rehearsed && !edit.returns_document) || (!plan.edit && !plan.subject)) return verdict;
  auto& version = verdict.version.emplace();
  version.document =
      plan.edit ? Document{edit.id, std::get<Revision>(verdict.result), plan.edit->deleted, std::move(plan.edit->body)}
                : *plan.subject;
  if (is_rehearsed && plan.subject) {
    auto path = tree.path_to(*tree.find(plan.subject->revision));
    version.parent = {std::move(*plan.subject), std::move(path)};
  }
  return verdict;
}

Verdict EditRules::check(Draft& draft, const Edit& edit) {
  if (auto error = access_error(edit)) return {std::move(*error)};
  if (is_local_id(edit.id)) return check_local(edit);
  if (edit.mode == EditMode::purge) return check_purge(shard_, edit);
  if (edit.operation) return check_operation(draft, edit);
  auto verdict = check_revision(draft.tree(edit.id), edit, true);
  if (edit.returns_document && !verdict.is_refusal())
    verdict.version = {0, {edit.id, std::get<Revision>(verdict.result), edit.deleted, edit.body}};
  return verdict;
}

}  // namespace sectional
