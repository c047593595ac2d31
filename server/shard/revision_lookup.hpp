#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/shard/shard_store.hpp"

namespace sectional {

struct RevisionsReply;

/// Asks for revisions of one document.
struct RevisionsRequest {
  using Answer = RevisionsReply;
  /// `losers` looks up the listed revisions without reading the tree, so its cost does not grow with that. It may
  /// miss the winner, and returns only bodies.
  enum class Select { winner, leaves, listed, losers };

  std::string id;
  Select select = Select::winner;
  std::vector<Revision> revisions;
  /// Whether a listed revision stands for the leaves that descend from it.
  bool latest = false;
  bool with_path = false;
  bool with_availability = false;
};

enum class Availability { available, deleted, missing };

struct FoundRevision {
  /// For a revision that is not the winner, the lists of conflicts are empty.
  Document document;
  /// The revision's history, and whether each revision on it has a body. Each is filled only on request.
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

/// `shard` must read from a snapshot.
RevisionsReply look_up_revisions(ShardReader& shard, const RevisionsRequest& request);

}  // namespace sectional
