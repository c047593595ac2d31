#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json_view.hpp"
#include "model/ids.hpp"
#include "model/revision.hpp"

namespace sectional {

class JsonWriter;
class RevisionTree;

/// A document as a client sent it, with its special members taken out of the body.
struct DocumentInput {
  std::optional<std::string> id;
  /// From `_revisions` or `_rev`; empty if it has neither.
  RevisionPath revisions;
  bool deleted = false;
  /// A JSON object.
  std::string body;

  /// Throws if `json` is not a document. The id's form is not validated here, since that depends on the database.
  static DocumentInput parse(JsonView json);
};

/// A document at its winning revision.
struct Document {
  std::string id;
  Revision revision;
  bool deleted = false;
  /// A JSON object without special members.
  std::string body;
  Sequence sequence = 0;
  /// The other live leaves, greatest first.
  std::vector<Revision> conflicts;
  /// The other deleted leaves, greatest first.
  std::vector<Revision> deleted_conflicts;
  /// Set only for a reader that asked to skip large bodies: the size of one that was skipped. `body` is then `{}`.
  std::uint64_t skipped_bytes = 0;
};

/// Whether a read needs every body, or may skip those that are stored apart from their documents' revisions.
enum class LargeBodies : bool { read, skip };

/// Fills the lists of conflicts of the winner of `tree`.
void list_conflicts(const RevisionTree& tree, Document& winner);

/// Which optional special members a document's JSON has.
struct DocumentExtras {
  bool conflicts = false;
  bool local_seq = false;
  bool deleted_conflicts = false;
};

/// Writes all of a document but its closing brace, so that the caller can add members.
void begin_document_json(JsonWriter& json, const Document& document, DocumentExtras extras);
void put_document_json(std::string& out, const Document& document, DocumentExtras extras = {});
std::string document_json(const Document& document, DocumentExtras extras = {});

}  // namespace sectional
