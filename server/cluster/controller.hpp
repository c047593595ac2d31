#pragma once

#include <set>
#include <thread>

#include "base/async/thread_pool.hpp"
#include "cluster/directory/roster.hpp"
#include "server/peers/controller_inbox.hpp"
#include "server/peers/shared_database.hpp"

namespace sectional::cluster {

class ClusterCatalog;
class ClusterDatabase;

/// The thread that makes a node's background changes in etcd. On every node it commits what primaries propose, extends
/// tick windows, and reloads stale design documents. On the leader it also promotes and moves replicas. Every change is
/// a compare-and-swap, so two nodes that both think that they lead do no harm. Any thread may call it.
class Controller {
 public:
  Controller(const Context& context, ClusterCatalog& catalog, ThreadPool& pool)
      : context_(context), catalog_(catalog), pool_(pool) {}

  /// `chores` is called about once a second.
  void start(std::function<void()> chores);
  void stop() { thread_ = {}; }

  bool is_leader() const;

 private:
  using Proposals = ControllerInbox::Proposals;
  using Databases = std::vector<std::shared_ptr<ClusterDatabase>>;

  void work(const std::stop_token& stop);
  void change_entries(const Databases& databases, const Proposals& proposals);
  void note_dead_nodes();
  void report_room() const;
  void raise_version() const;
  void forget_drained_nodes();
  void read_designs(const std::shared_ptr<ClusterDatabase>& database);

  const Context& context_;
  ClusterCatalog& catalog_;
  ThreadPool& pool_;
  std::function<void()> chores_;
  std::map<NodeId, Clock::time_point> dead_since_;
  std::set<NodeId> overdue_;

  std::mutex mutex_;
  /// The uuids of the databases whose design documents are being read.
  std::set<std::string> reading_;
  std::jthread thread_;
};

}  // namespace sectional::cluster
