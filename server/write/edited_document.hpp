#pragma once

#include <span>

#include "server/catalog/database.hpp"

namespace sectional {

/// The indexes of the edits, grouped by document. The edits of one document keep their order.
std::vector<std::size_t> order_by_document(std::span<const Edit> edits);

/// The stored state of the document that an edit is for. It is read once for consecutive edits of one document, so that
/// n edits of n conflicts do not cost n². The database and the budget must outlive it.
class EditedDocument {
 public:
  EditedDocument(const Database& database, Budget& budget) : database_(database), budget_(budget) {}

  void turn_to(const Edit& edit);

  /// Empty for a document that was never written.
  const RevisionTree& tree() { return stored().tree; }
  /// The winner or a given revision, with its path, or null if it has no body. The result of `find` is valid until the
  /// next call.
  const FoundRevision* winner() { return stored().found.empty() ? nullptr : &stored().found.front(); }
  const FoundRevision* find(const Revision& revision);

 private:
  const RevisionsReply& stored();

  const Database& database_;
  Budget& budget_;
  std::string id_;
  std::optional<RevisionsReply> stored_;
  std::vector<FoundRevision> other_;
};

}  // namespace sectional
