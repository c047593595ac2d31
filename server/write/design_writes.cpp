#include "server/write/design_writes.hpp"

#include "base/text.hpp"
#include "config/settings.hpp"
#include "query/design/misspellings.hpp"
#include "query/mango/index/unique_index.hpp"
#include "server/write/submission.hpp"
#include "server/write/unique_indexes.hpp"

namespace sectional {
namespace {

using Design = std::shared_ptr<const DesignDocument>;

Design parse(const Database& database, const std::string& id, const std::string& body) {
  return std::make_shared<DesignDocument>(DesignDocument::parse(id, body, database.design_context()));
}

/// What the design document will be once `path` is merged: the edit's, another leaf's, or null if it is deleted.
Design winner_after(const Database& database, RevisionsReply stored, const RevisionPath& path, const Edit& edit,
                    const Design& edited) {
  if (edit.mode == EditMode::purge) {
    stored.tree.purge({path.newest()});
  } else {
    stored.tree.merge(path, edit.deleted, 0);
  }
  if (stored.tree.empty()) return nullptr;
  const auto& winner = stored.tree.winner();
  if (winner.deleted) return nullptr;
  for (const auto& leaf : stored.found) {
    if (leaf.document.revision == winner.revision) return parse(database, edit.id, leaf.document.body);
  }
  return edited;
}

/// Throws if an edit turns partitioned indexes into global ones, or the reverse. Only a direct child of the winner
/// counts, since a replicated history may hold a deletion between the two scopes.
void check_scope_stays(const DesignDocument* live, const RevisionTree& tree, const RevisionPath& path,
                       const Design& edited) {
  if (live == nullptr || !edited || live->options.partitioned == edited->options.partitioned) return;
  if (path.hashes.size() < 2 || path.at(1) != tree.winner().revision) return;
  throw Error::invalid_design("The indexes of " + excerpt(live->id) + " are " +
                              (live->options.partitioned ? "partitioned" : "global") +
                              ", and `options.partitioned` cannot change that. Create a new design document instead.");
}

/// A database that is past a lowered limit may still edit and remove indexes.
void check_index_counts(const DesignSet& before, const DesignSet& after, const Settings& settings) {
  for (const bool partitioned : {true, false}) {
    const auto& limit = partitioned ? settings.max_partitioned_indexes : settings.max_global_indexes;
    const auto count = after.count_indexes(partitioned).total();
    if (count <= limit() || count <= before.count_indexes(partitioned).total()) continue;
    throw Error::invalid("too_many_indexes", "This would make " + std::to_string(count) +
                                                 (partitioned ? " partitioned" : " global") +
                                                 " indexes, and the limit is " + std::to_string(limit()) +
                                                 " (partitions/" + std::string(limit.spec().key) +
                                                 "). Delete an index that is no longer needed, or raise that setting.")
        .because(ErrorCause::index_limit);
  }
}

/// A replicated design document may come from a database that is partitioned where this one is not.
void check_unique_marks(const DesignDocument& design, EditMode mode) {
  if (mode == EditMode::replicated && !design.options.partitioned) return;
  for (const auto& index : design.indexes) {
    if (const JsonView source(index.source); index.kind == IndexKind::mango && mango::is_marked_unique(source))
      mango::check_unique_index(source, design.options.partitioned);
  }
}

EditResult check_and_commit(Database& database, Edit edit, IndexLimits limits, Budget& budget) {
  const auto edited = edit.deleted || edit.mode == EditMode::purge ? nullptr : parse(database, edit.id, edit.body);
  if (edited && edit.mode == EditMode::interactive) {
    refuse_misspellings(*edited);
    // A design document that is past a limit all by itself is not worth compiling.
    DesignSet alone;
    alone.set(edit.id, edited);
    check_index_counts(*database.designs(), alone, database.settings());
  }
  if (edited) check_unique_marks(*edited, edit.mode);
  if (edited) edited->check_scripts(database.design_context().sandbox, budget);

  const auto lock = database.design_catalog().lock(budget);
  auto stored = database.shard_of(edit.id)->revisions({edit.id, RevisionsRequest::Select::leaves}, budget);
  const auto resolved = resolve_edit(stored.tree, edit);
  if (const auto* error = std::get_if<Error>(&resolved)) return *error;
  const auto& path = std::get<RevisionPath>(resolved);

  const auto before = database.designs();
  if (stored.tree.find(path.newest()) == nullptr) check_scope_stays(before->find(edit.id), stored.tree, path, edited);
  auto after = std::make_shared<DesignSet>(*before);
  after->set(edit.id, winner_after(database, std::move(stored), path, edit, edited));
  if (limits == IndexLimits::enforced) check_index_counts(*before, *after, database.settings());
  enforce_unique_indexes(database, *after, budget);

  auto result = commit_edit(database, std::move(edit));
  if (std::holds_alternative<Revision>(result)) database.design_catalog().publish(std::move(after));
  return result;
}

}  // namespace

EditResult write_design_document(Database& database, Edit edit, IndexLimits limits, Budget& budget) {
  const auto mode = edit.mode;
  try {
    return check_and_commit(database, std::move(edit), limits, budget);
  } catch (const Error& error) {
    return as_refusal_in(mode, error);
  }
}

}  // namespace sectional
