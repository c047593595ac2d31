#pragma once

#include <set>

#include "cluster/directory/directory.hpp"
#include "server/catalog/database.hpp"

namespace sectional {

/// A job that deletes or erases a partition, as the directory has it.
struct PartitionDeletion {
  std::string id;
  std::string database;
  std::string uuid;
  PartitionKey partition;
  bool erases = false;
  /// The partition's last sequence, and its live documents, when the job was asked for.
  Sequence through = 0;
  std::uint64_t documents = 0;
  /// In seconds since 1970.
  std::int64_t started = 0;
  /// Whether an erasure's documents are gone, so that each node has only its files left to scrub.
  bool is_scrubbing = false;
  std::set<cluster::NodeId> scrubbed_by;

  /// The jobs that have not ended, the oldest first.
  static std::vector<PartitionDeletion> list(const cluster::Directory& directory);
  /// Changes a job, and deletes it if `change` returns false. A job that has ended is left so. It blocks.
  static void change(cluster::Directory& directory, const std::string& id,
                     const std::function<bool(PartitionDeletion&)>& change);
  /// The put that saves the job.
  cluster::Put saved() const;

  /// Removes the next batch of documents, those that follow `reached`, and moves that on. Returns false once none are
  /// left. It blocks.
  bool remove_some(const Database& from, Sequence& reached) const;
};

}  // namespace sectional
