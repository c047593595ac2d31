#pragma once

#include "cluster/directory/etcd.hpp"
#include "server/catalog/database.hpp"
#include "server/reshard/job.hpp"

namespace sectional {

/// How the owner of a job follows it. Each function may throw, which rolls the job back.
class ReshardWatcher {
 public:
  /// Called often, so that the owner can interrupt the job by throwing.
  virtual void check() = 0;
  virtual void enter(ReshardStep step) = 0;
  virtual void progress(std::uint64_t documents_copied, std::uint64_t documents) = 0;
  /// The put that marks the job as completed. It is asked for again if the job changes before the commit.
  virtual cluster::Put completion() = 0;

 protected:
  ~ReshardWatcher() = default;
};

/// Gives a database shards with these ranges in the place of those that own the same hashes now, while it is in use.
/// It blocks. Nothing of the database changes before the one commit that ends it, so if it throws or the process dies,
/// all that is left to do is to erase the new shards.
void reshard(Database& database, std::vector<HashRange> ranges, ReshardWatcher& watcher);

}  // namespace sectional
