#pragma once

#include <atomic>
#include <thread>

#include "cluster/directory/lease_keeper.hpp"
#include "server/peers/protocol.hpp"

namespace sectional {
class Catalog;
}

namespace sectional::cluster {

struct Context;

/// Keeps a member serving while etcd is away. Its thread asks all other members to vouch for it, several times in each
/// lease. Nobody can evict it for as long as they do, so no shard of it gets another primary. Any thread may call it.
class Failsafe {
 public:
  Failsafe(const Context& context, const Catalog& catalog, EtcdDirectory& directory, LeaseKeeper& keeper)
      : context_(context), catalog_(catalog), directory_(directory), keeper_(keeper) {}

  void start();
  void stop() { thread_ = {}; }
  /// It blocks if the request has loans.
  Vouch::Answer answer(const Vouch& vouch);

 private:
  Ceilings wanted_loans() const;
  /// Returns whether all have vouched.
  bool ask(Clock::duration timeout);

  const Context& context_;
  const Catalog& catalog_;
  EtcdDirectory& directory_;
  LeaseKeeper& keeper_;
  std::jthread thread_;
};

}  // namespace sectional::cluster
