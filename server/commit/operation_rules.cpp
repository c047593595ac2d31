#include "server/commit/operation_rules.hpp"

#include "base/json/json_writer.hpp"

namespace sectional {
namespace {

using Kind = update::Operation::Kind;

constexpr std::uint64_t kMostOperationBytes = 64 << 20;
/// How long one operation may take, and after how long a request starts no other.
constexpr std::chrono::seconds kLongestOperations{1};

Error condition_failed(const std::string& reason) {
  return {ErrorKind::precondition_failed, "condition_failed", reason};
}

bool matches(const mango::Selector& selector, const Edit& edit, const std::optional<Document>& document,
             Budget& budget) {
  const auto json = document ? document_json(*document) : R"({"_id":)" + json_string(edit.id) + '}';
  return selector.matches(JsonView(json), budget);
}

/// Why the operation cannot go on, by whether its document is there and which revision it names.
std::optional<Error> presence_error(const update::Operation& operation, const Edit& edit, const RevisionTree& tree) {
  const bool is_live = !tree.empty() && !tree.winner().deleted;
  if (operation.exists && *operation.exists != is_live)
    return condition_failed(is_live ? "The document exists." : "The document does not exist.");
  const bool may_be_missing = operation.upserts || operation.exists == false || operation.kind == Kind::get ||
                              operation.kind == Kind::put || operation.kind == Kind::overwrite;
  if (!is_live && !may_be_missing) return Error::not_found(tree.empty() ? "missing" : "deleted");
  if (edit.revisions.empty() || operation.kind == Kind::overwrite || operation.kind == Kind::put) return std::nullopt;
  const auto* named = tree.find(edit.revisions.newest());
  const bool is_current =
      named != nullptr && named->leaf && !named->deleted && (operation.writes() || named == &tree.winner());
  return is_current ? std::nullopt : std::optional(Error::conflict());
}

/// The live leaf that the operation is about, or null.
const RevisionTree::Node* subject_of(const update::Operation& operation, const Edit& edit, const RevisionTree& tree) {
  if (tree.empty()) return nullptr;
  const bool names_leaf = !edit.revisions.empty() && operation.kind != Kind::overwrite;
  const auto* node = names_leaf ? tree.find(edit.revisions.newest()) : &tree.winner();
  return node != nullptr && node->leaf && !node->deleted ? node : nullptr;
}

}  // namespace

std::optional<Error> OperationPlanner::limit_error() {
  const auto now = Clock::now();
  if (!started_) started_ = now;
  if (bytes_ <= kMostOperationBytes && now - *started_ <= kLongestOperations) return std::nullopt;
  if (request_.atomicity == Atomicity::each_edit) return Error::overloaded();
  return bytes_ > kMostOperationBytes ? Error::too_large("A transaction reads and writes at most 64 MiB of documents.")
                                      : Error::timeout();
}

std::optional<EditResult> OperationPlanner::earlier_result(ShardWriter& shard, const Edit& edit) const {
  const auto& recent = shard.recent_tree(edit.id);
  if (recent.empty() || recent.winner().revision.generation <= edit.seen_generation) return std::nullopt;
  const auto& tree = shard.tree(edit.id);
  for (const auto& node : tree.nodes()) {
    if (node.revision.hash.starts_with(request_.mark)) return node.revision;
  }
  const auto since = tree.path_to(tree.winner());
  if (since.generation - since.hashes.size() <= edit.seen_generation) return std::nullopt;
  return Error(ErrorKind::conflict, "conflict",
               "The document has had more than _revs_limit edits meanwhile, so it may have been changed already.");
}

void OperationPlanner::make_edit(const update::Operation& operation, const Edit& edit, OperationPlan& plan) {
  auto budget = Budget::until(Clock::now() + kLongestOperations);
  const auto& subject = plan.subject;
  if (operation.condition && !matches(*operation.condition, edit, subject, budget))
    throw condition_failed("The document does not match the condition.");
  if (!operation.writes()) return;

  Edit made{edit.id,
            subject ? RevisionPath::of(subject->revision) : RevisionPath(),
            edit.deleted,
            edit.body,
            EditMode::interactive,
            edit.blobs};
  if (operation.kind == Kind::put) made.revisions = edit.revisions;
  if (operation.kind == Kind::remove) {
    made.deleted = true;
    made.body = "{}";
  }
  if (operation.change) {
    made.body = operation.change->apply(JsonView(subject ? std::string_view(subject->body) : "{}"), !subject, budget);
    if (subject && made.body == subject->body) return;
    if (made.body.size() > request_.max_document_size) throw document_too_large(edit.id);
  }
  bytes_ += made.body.size();
  if (edit.validated_against && *edit.validated_against != (subject ? subject->revision : Revision{}))
    throw Error::conflict().because(ErrorCause::stale_validation);
  plan.edit = std::move(made);
}

OperationPlan OperationPlanner::plan(ShardWriter& shard, Draft& draft, const Edit& edit) {
  const auto& operation = request_.operations.at(edit.operation.value());
  if (auto error = limit_error()) return {std::move(*error)};
  const auto& tree = draft.tree(edit.id);
  if (auto result = request_.mark.empty() ? std::nullopt : earlier_result(shard, edit)) {
    bytes_ += tree.winner().size;
    return {std::move(*result)};
  }
  if (auto error = presence_error(operation, edit, tree)) return {std::move(*error)};

  OperationPlan plan;
  if (const auto* node = subject_of(operation, edit, tree)) {
    plan = {node->revision, draft.leaf(edit.id, *node)};
    bytes_ += plan.subject->body.size();
  }
  try {
    make_edit(operation, edit, plan);
  } catch (const Error& error) {
    return {error};
  }
  if (operation.kind != Kind::remove || !edit.revisions.empty()) return plan;
  for (const auto& node : tree.nodes()) {
    if (node.leaf && !node.deleted && &node != &tree.winner()) plan.conflicts.push_back(node.revision);
  }
  return plan;
}

}  // namespace sectional
