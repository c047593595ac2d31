#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "model/document.hpp"
#include "model/revision_tree.hpp"
#include "storage/shard/blobs.hpp"

namespace sectional {

enum class EditMode {
  /// Makes a child of the named leaf. If no leaf is named, it creates the document or revives a deleted one.
  interactive,
  /// Stores the named revision as it is: `new_edits=false`.
  replicated,
  /// Purges the named leaf.
  purge,

  // The rest are the server's own. They name no revision, and fail if the document has changed since
  // `unchanged_through`.

  /// Deletes every live leaf.
  deletion,
  /// The same, but if the document or the expiry rules have changed, the rules decide anew whether it is due.
  expiry,
  /// Removes the document without a trace.
  erasure,
};

/// A write that a client asks for, with a legal id. It may still be refused.
struct Edit {
  std::string id;
  RevisionPath revisions;
  bool deleted = false;
  std::string body;
  EditMode mode = EditMode::interactive;
  /// The bytes of new attachments, by the attachment's name.
  std::map<std::string, NewBlob> blobs;
  /// What `known_ancestor` returned when the edit was validated, if it was. Any other result at commit is a conflict.
  std::optional<Revision> validated_against;
  Sequence unchanged_through = 0;
  /// If set, an index into its request's `operations`. That operation decides what is written, and `validated_against`
  /// is the live revision that it changed in the rehearsal, or `Revision{}` if there was none.
  std::optional<std::uint32_t> operation;
  /// Whether the answer is to have the document as the edit leaves it.
  bool returns_document = false;
  /// In a request with a `mark`: the generation of the winner when the document was found to match.
  std::uint64_t seen_generation = 0;

  /// An edit in one of the server's own modes.
  static Edit own(EditMode mode, std::string_view id, Sequence unchanged_through) {
    return {.id = std::string(id), .deleted = true, .mode = mode, .unchanged_through = unchanged_through};
  }
  bool is_own() const { return mode >= EditMode::deletion; }
};

/// A document that has no id gets a new one.
Edit edit_of(DocumentInput input, EditMode mode);

/// The revision that was written, or why none was.
using EditResult = std::variant<Revision, Error>;

inline bool is_server_fault(const EditResult& result) {
  return std::holds_alternative<Error>(result) && std::get<Error>(result).is_server_fault();
}

/// The newest revision on the edit's path that the tree has, or `Revision{}` if it has none.
Revision known_ancestor(const RevisionTree& tree, const Edit& edit);

/// The path that an edit adds to a document's tree or purges from it, or why it cannot.
std::variant<RevisionPath, Error> resolve_edit(const RevisionTree& tree, const Edit& edit);

/// The error, but `forbidden` for a replicated edit that repeats a unique key. A replicator skips such a document, and
/// gives up at any other error.
Error as_refusal_in(EditMode mode, Error error);
Error document_too_large(std::string_view id);
Error missing_stub(std::string_view id, std::string_view attachment);
/// The error of a valid edit whose atomic batch failed because of another edit.
Error batch_aborted();

/// An estimate of the memory that an edit takes while it is being written, not counting its body.
std::uint64_t overhead_of(const Edit& edit);

}  // namespace sectional
