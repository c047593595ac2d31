#pragma once

#include <optional>
#include <string>
#include <variant>

#include "model/ids.hpp"
#include "model/revision.hpp"
#include "storage/blobs.hpp"
#include "storage/records.hpp"

// A mutation is a change that has been judged and will happen. It is plain data, and applying the same mutations in
// the same order to two copies of a shard leaves them the same.

namespace sectional {

/// Merges a revision into a document's tree.
struct RevisionMutation {
  std::string id;
  RevisionPath path;
  bool deleted = false;
  std::string body;
  Sequence sequence = 0;
  std::uint64_t revs_limit = 0;
  /// Those of the body's attachments that the document does not have yet.
  std::vector<NewBlob> blobs;
};

/// Removes a leaf without a trace, and the document with its last leaf.
struct PurgeMutation {
  std::string id;
  Revision leaf;
  Sequence sequence = 0;
};

/// Writes a local document, or without a record deletes it.
struct LocalMutation {
  Scope owner;
  std::string id;
  std::optional<LocalRecord> record;
};

struct UploadChunk {
  std::string blob_name;
  std::uint64_t number = 0;
  std::string bytes;
};

struct AbandonUpload {
  std::string blob_name;
};

/// Erases a document's old bodies, and the attachments that none of its leaves has.
struct SweepDocument {
  std::string id;
};

/// Erases the old bodies of all documents.
struct DiscardHistory {};

using Mutation = std::variant<RevisionMutation, PurgeMutation, LocalMutation, UploadChunk, AbandonUpload, SweepDocument,
                              DiscardHistory>;

}  // namespace sectional
