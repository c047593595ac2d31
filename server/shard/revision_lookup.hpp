#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/shard/shard_store.hpp"

namespace sectional {

/// Asks for revisions of one document.
struct RevisionsRequest {
  /// `losers` is `listed` at a cost that does not grow with the tree. It finds no winner, and gives only bodies.
  enum class Select { winner, leaves, listed, losers };

  std::string id;
  Select select = Select::winner;
  std::vector<Revision> listed;
  /// Whether a listed revision stands for the leaves that descend from it.
  bool latest = false;
  bool with_path = false;
  bool with_availability = false;
};

enum class Availability { available, deleted, missing };

struct FoundRevision {
  /// For a revision that is not the winner, the lists of conflicts are empty.
  Document document;
  /// These two are filled if they were asked for.
  RevisionPath path;
  std::vector<Availability> availability;
};

struct RevisionsReply {
  /// Empty for a document that was never written.
  RevisionTree tree;
  /// Leaves come in the order of their revisions, and listed revisions as they were listed, each once.
  std::vector<FoundRevision> found;
  /// The listed revisions whose bodies the shard lacks.
  std::vector<Revision> missing;
};

/// `shard` must be a snapshot.
RevisionsReply look_up_revisions(ShardReader& shard, const RevisionsRequest& request);

}  // namespace sectional
