#pragma once

#include "base/async/job_runner.hpp"
#include "server/backup/continuous/describer.hpp"
#include "server/backup/continuous/notes.hpp"
#include "server/catalog/catalog.hpp"

namespace sectional::backups {

/// What a node's backup works with.
struct Environment {
  const cluster::Context& context;
  Catalog& catalog;
  const Config& config;
  JobRunner& runner;
  Notes notes;
};

/// This node's part in one archive: it sends the logs of the shards that it leads, in rounds, and their snapshots in
/// jobs. One thread uses it, and every method blocks.
class Session {
 public:
  /// `on_base` is called, on any thread, when a snapshot has been sent.
  Session(const Environment& environment, const Archive& archive, InventoryReader& inventories,
          std::function<void()> on_base);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Whether the heartbeat under this node's name is this process's to replace. It is not while the one that wrote it
  /// may still run. Throws if that is found to be another server. Call it before each round.
  bool may_write();
  /// Sends what the primaries and the `retired` replicas have, and then the heartbeat, which promises another round by
  /// `next`. Without `next` it is the last. The retired replicas that are done with are removed from the list. Throws
  /// the first failure, after it has done what it could.
  void run_round(std::vector<RetiredReplica>& retired, std::optional<WallTime> next,
                 std::chrono::milliseconds retention, const std::stop_token& stop);

 private:
  /// A snapshot that a job is sending.
  struct BaseUpload;
  /// A chain that one of this node's replicas adds to.
  struct Stream {
    std::optional<Progress> progress;
    /// The chain's newest base, without which nothing can be restored from it.
    std::optional<Base> base;
    std::shared_ptr<BaseUpload> upload;
    /// Until when the stream waits for an earlier primary to send entries that this replica never had.
    std::optional<Deadline> waits_until;
  };
  struct Task;

  const Inventory& inventory();
  std::vector<Task> gather(const std::vector<RetiredReplica>& retired);
  /// Finds the chain that the task's replica can add to, or starts one. False if it has to wait.
  bool resume(Task& task);
  void send(Task& task, const std::stop_token& stop);
  void renew_base(const Task& task, std::chrono::milliseconds retention);

  const Environment environment_;
  const cluster::Context& context_ = environment_.context;
  const Archive& archive_;
  InventoryReader& inventories_;
  const std::function<void()> on_base_;
  const std::string heartbeat_name_;
  const std::string writer_;
  const JobKind uploads_;
  /// It is read at most once a round.
  std::mutex inventory_mutex_;
  std::optional<Inventory> inventory_;
  Describer describer_{archive_, [this]() -> const Inventory& { return inventory(); }};
  /// Nothing until the heartbeat that the node has left there has been read.
  std::optional<Heartbeat> heartbeat_;
  /// Of another process's heartbeat, when it was first seen.
  std::optional<WallTime> other_expires_;
  std::map<ShardId, Stream> streams_;
  /// Of this node's replicas, at the last round.
  std::map<ShardId, std::uint64_t> epochs_;
  Deadline next_tidying_;
};

}  // namespace sectional::backups
