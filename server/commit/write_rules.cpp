#include "server/commit/write_rules.hpp"

#include <algorithm>
#include <span>

#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "model/attachment.hpp"
#include "server/commit/partition_limit.hpp"
#include "server/commit/removal_rules.hpp"

namespace sectional {
namespace {

struct Verdict {
  EditResult result;
  /// What to apply, if anything. Its sequence is still to be drawn.
  std::optional<Mutation> mutation;

  bool takes_sequence() const { return mutation && !std::holds_alternative<LocalMutation>(*mutation); }
};

/// Local documents never conflict: the last write wins, and its revision is one more than the revision that it names.
Verdict check_local(ShardWriter& shard, const WriteRequest& request, const Edit& edit) {
  const auto& owner = request.local_owner;
  if (edit.deleted) return {Revision{0, "0"}, LocalMutation{owner, edit.id, std::nullopt}};
  const auto named = parse_integer<std::int64_t>(edit.revisions.empty() ? "0" : edit.revisions.hashes.front());
  if (!named || *named < 0) return {Error::bad_request("Invalid rev format")};
  const auto version = static_cast<std::uint64_t>(*named) + 1;
  LocalMutation mutation{owner, edit.id, LocalRecord{version, edit.body}};
  if (PartitionLimit(shard, request).refuses(mutation)) return {PartitionLimit::overflow(edit)};
  return {Revision{0, std::to_string(version)}, std::move(mutation)};
}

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

/// Checks an edit by every rule except the partition's size limit.
Verdict check_revision(ShardWriter& shard, const RevisionTree& tree, const WriteRequest& request, const Edit& edit) {
  auto resolved = resolve_edit(tree, edit);
  if (auto* error = std::get_if<Error>(&resolved)) return {std::move(*error)};
  auto& path = std::get<RevisionPath>(resolved);
  // A client may still have the history of an erased document, and would take a first revision that it knows for an old
  // one. So the same body must not give the same hash again.
  if (tree.empty() && edit.mode == EditMode::interactive && shard.may_have_erased(edit.id))
    path.hashes.front() = random_uuid();
  auto revision = path.newest();
  if (tree.contains(path, request.revs_limit)) return {std::move(revision)};
  const bool is_new = tree.find(revision) == nullptr;
  RevisionMutation mutation{edit.id, std::move(path), edit.deleted, edit.body, 0, request.revs_limit};
  if (auto error = is_new ? add_blobs(shard, edit, mutation) : std::nullopt) return {std::move(*error)};
  return {std::move(revision), std::move(mutation)};
}

RevisionMutation* revision_of(Verdict& verdict) {
  return verdict.mutation ? std::get_if<RevisionMutation>(&*verdict.mutation) : nullptr;
}

/// Returns by how many bytes the document grew.
std::int64_t merge_into(RevisionTree& tree, const RevisionMutation& mutation) {
  const auto size = counted_size(mutation.deleted, mutation.body);
  const auto merge = tree.merge(mutation.path, mutation.deleted, size);
  auto growth = static_cast<std::int64_t>(merge.added_leaf ? size : 0);
  for (const auto& node : merge.superseded) growth -= static_cast<std::int64_t>(node.size);
  return growth;
}

std::optional<Error> access_error(const ShardWriter& shard, const WriteRequest& request, const Edit& edit,
                                  const Policies& policies) {
  if (policies.record.access.empty() || edit.is_own()) return std::nullopt;
  const bool is_local = is_local_id(edit.id);
  const auto partition = is_local ? request.local_owner : shard.store().partition_of(edit.id);
  const auto access = policies.access_to(partition);
  if (!partition || access == PartitionAccess::open || (is_local && access == PartitionAccess::read_only))
    return std::nullopt;
  return Error::forbidden("The partition " + excerpt(partition->text()) +
                          (access == PartitionAccess::closed ? " is closed." : " is read-only."));
}

Verdict check_edit(ShardWriter& shard, const WriteRequest& request, const Edit& edit, const Policies& policies) {
  if (auto error = access_error(shard, request, edit, policies)) return {std::move(*error)};
  if (is_local_id(edit.id)) return check_local(shard, request, edit);
  if (edit.mode == EditMode::purge) return check_purge(shard, edit);
  auto verdict = check_revision(shard, shard.tree(edit.id), request, edit);
  const auto* mutation = revision_of(verdict);
  if (mutation != nullptr && PartitionLimit(shard, request).refuses(edit, *mutation)) {
    return {PartitionLimit::overflow(edit)};
  }
  return verdict;
}

/// Checks an atomic batch. If any edit is refused, no verdict has a mutation.
std::vector<Verdict> check_batch(ShardWriter& shard, const WriteRequest& request, const Policies& policies) {
  if (auto error = access_error(shard, request, request.edits.front(), policies))
    return std::vector<Verdict>(request.edits.size(), {std::move(*error)});
  std::map<std::string, RevisionTree> trees;
  std::vector<Verdict> verdicts;
  std::vector<std::int64_t> growths;
  for (auto edit : request.edits) {
    // The edit was validated against the stored tree, not the tree that the batch's earlier edits leave.
    if (edit.validated_against == known_ancestor(shard.tree(edit.id), edit)) edit.validated_against.reset();
    auto& tree = trees.try_emplace(edit.id, shard.tree(edit.id)).first->second;
    auto* mutation = revision_of(verdicts.emplace_back(check_revision(shard, tree, request, edit)));
    growths.push_back(mutation != nullptr ? merge_into(tree, *mutation) : 0);
    if (mutation != nullptr) mutation->in_batch = true;
  }
  const auto is_refused = [](const Verdict& verdict) { return std::holds_alternative<Error>(verdict.result); };
  const bool is_sound = std::ranges::none_of(verdicts, is_refused);
  if (is_sound && !PartitionLimit(shard, request).refuses_batch(growths)) return verdicts;
  const auto least_blamed = std::min<std::int64_t>(1, std::ranges::max(growths));
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    if (is_refused(verdicts[i])) continue;
    verdicts[i] = {is_sound && growths[i] >= least_blamed ? PartitionLimit::overflow(request.edits[i])
                                                          : batch_aborted()};
  }
  return verdicts;
}

}  // namespace

bool is_erasure(const WriteRequest& request, const std::vector<Mutation>& mutations) {
  // Clients often delete a document by saving it with `_deleted`, and some of its members.
  constexpr std::size_t kLargestTombstone = 4096;
  const auto deletes = [](const Edit& edit) {
    return edit.mode == EditMode::purge ||
           (edit.deleted && edit.blobs.empty() && edit.body.size() <= kLargestTombstone);
  };
  return std::ranges::all_of(request.edits, deletes) &&
         std::ranges::all_of(mutations, [](const Mutation& mutation) { return is_erasure(mutation); });
}

std::vector<EditResult> check_request(ShardWriter& shard, const WriteRequest& request, const DamagedDocuments& damaged,
                                      const DrawSequences& draw, const std::function<void(const Mutation&)>& record,
                                      const Policies& policies) {
  std::vector<EditResult> results;
  results.reserve(request.edits.size());
  const auto apply = [&](Mutation& mutation, Sequence sequence) {
    std::visit(
        [&](auto& which) {
          if constexpr (requires { which.sequence; }) which.sequence = sequence;
        },
        mutation);
    if (record) record(mutation);
    shard.apply(std::move(mutation));
  };
  const auto carry_out = [&](std::span<Verdict> verdicts) {
    const auto count = static_cast<std::uint64_t>(std::ranges::count_if(verdicts, &Verdict::takes_sequence));
    auto sequence = count > 0 ? draw(count) : 0;
    for (auto& verdict : verdicts) {
      results.push_back(std::move(verdict.result));
      if (verdict.mutation) apply(*verdict.mutation, verdict.takes_sequence() ? sequence++ : 0);
    }
  };
  if (request.atomicity == Atomicity::all_or_nothing) {
    auto verdicts = check_batch(shard, request, policies);
    carry_out(verdicts);
    return results;
  }
  for (const auto& edit : request.edits) {
    const auto damage = damaged.find(edit.id);
    if (damage == damaged.end() && edit.is_own() && !is_local_id(edit.id)) {
      auto removal = check_removal(shard, request, edit, policies);
      results.push_back(std::move(removal.result));
      for (auto& mutation : removal.mutations) apply(mutation, removal.takes_sequences ? draw(1) : 0);
      continue;
    }
    auto verdict = damage != damaged.end() ? Verdict{damage->second} : check_edit(shard, request, edit, policies);
    carry_out({&verdict, 1});
  }
  return results;
}

}  // namespace sectional
