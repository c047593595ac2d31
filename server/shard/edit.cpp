#include "server/shard/edit.hpp"

#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "model/attachment.hpp"

namespace sectional {
namespace {

RevisionPath child_of(RevisionPath parent, const Edit& edit) {
  const auto newest = parent.newest();
  auto revision = Revision::of_edit(&newest, edit.deleted, edit.body);
  parent.generation = revision.generation;
  parent.hashes.insert(parent.hashes.begin(), std::move(revision.hash));
  return parent;
}

}  // namespace

Edit edit_of(DocumentInput input, EditMode mode) {
  // CouchDB also drops a local document's attachments, and PouchDB, whose local documents may have some, expects that.
  if (input.id && is_local_id(*input.id)) input.body = with_attachments_member(input.body, "{}");
  return {input.id ? std::move(*input.id) : sequential_uuid(), std::move(input.revisions), input.deleted,
          std::move(input.body), mode};
}

Revision known_ancestor(const RevisionTree& tree, const Edit& edit) {
  for (std::size_t i = 0; !tree.empty() && i < edit.revisions.hashes.size(); ++i) {
    if (const auto* node = tree.find(edit.revisions.at(i))) return node->revision;
  }
  return {};
}

std::variant<RevisionPath, Error> resolve_edit(const RevisionTree& tree, const Edit& edit) {
  if (edit.validated_against && *edit.validated_against != known_ancestor(tree, edit)) return Error::conflict();
  if (edit.mode == EditMode::replicated) return edit.revisions;
  if (edit.mode == EditMode::purge) {
    const auto* node = tree.find(edit.revisions.newest());
    if (node == nullptr || !node->leaf) return Error::not_found("missing");
    return edit.revisions;
  }
  if (edit.revisions.empty()) {
    if (tree.empty()) return RevisionPath::of(Revision::of_edit(nullptr, edit.deleted, edit.body));
    const auto& winner = tree.winner();
    if (!winner.deleted || edit.deleted) return Error::conflict();
    return child_of(RevisionPath::of(winner.revision), edit);
  }
  if (tree.empty()) return Error::conflict();
  const auto* parent = tree.find(edit.revisions.newest());
  // A deleted document comes back only through an edit that names no revision.
  if (parent == nullptr || !parent->leaf || (parent->deleted && tree.winner().deleted)) return Error::conflict();
  return child_of(RevisionPath::of(parent->revision), edit);
}

std::uint64_t overhead_of(const Edit& edit) {
  constexpr std::uint64_t kEditBytes = 1024;
  constexpr std::uint64_t kRevisionBytes = 192;
  constexpr std::uint64_t kAttachmentBytes = 512;
  return kEditBytes + kRevisionBytes * edit.revisions.hashes.size() +
         kAttachmentBytes * attachments_member(edit.body).size();
}

Error batch_aborted() {
  return Error(ErrorKind::conflict, "aborted", "Another document of the batch was refused, so none was written.")
      .because(ErrorCause::aborted);
}

Error as_refusal_in(EditMode mode, Error error) {
  if (mode != EditMode::replicated || error.cause() != ErrorCause::duplicate_key) return error;
  return Error::forbidden(error.reason()).because(ErrorCause::duplicate_key);
}

Error document_too_large(std::string_view id) {
  return Error(ErrorKind::too_large, "document_too_large", excerpt(id)).because(ErrorCause::document_size_limit);
}

Error missing_stub(std::string_view id, std::string_view attachment) {
  return {ErrorKind::precondition_failed, "missing_stub",
          "Invalid attachment stub in " + excerpt(id) + " for " + excerpt(attachment)};
}

}  // namespace sectional
