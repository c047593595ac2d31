#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cluster/directory/etcd.hpp"
#include "server/catalog/database.hpp"
#include "server/reshard/job.hpp"

namespace sectional {

namespace cluster {
struct Context;
}

/// The cluster's resharding jobs, which are records in the directory. Any node may change them, and the `Resharder` of
/// one node runs each. Any thread may call it, and every method that changes something blocks.
class ReshardQueue {
 public:
  /// Whether jobs run at all.
  struct Switch {
    bool running = true;
    std::string reason;
  };
  /// Edits a job, and returns whether it changed anything. After a lost race, it is called again with the newer job.
  using Change = std::function<bool(ReshardJob&)>;

  /// `on_due` is called after this node has made jobs ready to run.
  ReshardQueue(const cluster::Context& context, std::function<void()> on_due)
      : context_(context), on_due_(std::move(on_due)) {}

  // What users do. Each holds on all nodes once it returns, and throws `not_found` for an unknown id.

  /// Returns the new jobs, or throws and adds none: `conflict` if another job has the same shards.
  std::vector<ReshardJob> resize(const Database& database, std::uint64_t count);
  /// Likewise. Without a range, it splits every shard.
  std::vector<ReshardJob> split(const Database& database, std::optional<HashRange> range);
  /// Stops or resumes a job. It does nothing to a job that has ended.
  void set_running(const std::string& id, const Switch& position);
  /// Forgets the job, and cancels it if it has not ended.
  void remove(const std::string& id);
  void set_main_switch(const Switch& position);

  /// The oldest first.
  std::vector<ReshardJob> jobs() const;
  std::optional<ReshardJob> find(const std::string& id) const;
  Switch main_switch() const;
  /// It changes whenever jobs may have become ready to run.
  cluster::EtcdRevision due_revision() const;

  /// Returns whether the job exists.
  bool change(const std::string& id, const Change& edit);
  /// The same change as a part of a larger transaction, which fails if the job changes first.
  std::optional<cluster::Put> as_put(const std::string& id, const Change& edit) const;

 private:
  /// `sources` gives the range of each job. It is called once this node knows of every job that has completed.
  std::vector<ReshardJob> add(const Database& database, std::uint32_t count,
                              const std::function<std::vector<HashRange>()>& sources);
  void announce();

  const cluster::Context& context_;
  const std::function<void()> on_due_;
};

/// Throws unless the database has shards with these ranges, and may have each of them split.
void check_split(const Database& database, const std::vector<HashRange>& ranges);

}  // namespace sectional
