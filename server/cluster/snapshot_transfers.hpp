#pragma once

#include <list>
#include <mutex>

#include "base/async/thread_pool.hpp"
#include "server/peers/status.hpp"
#include "server/replica/replica_disk.hpp"

namespace sectional::cluster {

class HostedReplica;

/// Builds replicas and their indexes from their primaries' snapshots, no faster than the settings allow. Any thread may
/// call it.
class SnapshotTransfers {
 public:
  explicit SnapshotTransfers(const Context& context) : context_(context) {}

  /// Starts a transfer in the background. Whether it succeeds or fails, it ends with `HostedReplica::end_transfer`.
  void start(std::shared_ptr<HostedReplica> replica);
  std::vector<TransferStatus> running() const;
  /// Cancels all transfers, and waits for them to end.
  void stop();

 private:
  class Transfer;

  /// Charges `bytes` to the node's rate limit, and returns the time at which the transfer may go on.
  Deadline throttle(std::size_t bytes);

  const Context& context_;
  std::atomic<bool> is_stopping_ = false;
  mutable std::mutex mutex_;
  std::list<TransferStatus> running_;
  Deadline paced_until_;
  std::unique_ptr<ThreadPool> pool_ = std::make_unique<ThreadPool>(8, 1 << 20);
};

}  // namespace sectional::cluster
