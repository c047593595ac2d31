#pragma once

#include <set>
#include <thread>
#include <tuple>

#include "base/async/thread_pool.hpp"
#include "cluster/directory/roster.hpp"
#include "server/catalog/catalog.hpp"
#include "server/peers/controller_inbox.hpp"
#include "server/peers/shared_database.hpp"

namespace sectional::cluster {

/// The thread that makes a node's background changes in the directory. On every node it commits what primaries propose,
/// extends tick windows, and reloads stale design documents. On the leader it also promotes and moves replicas. Every
/// change is a compare-and-swap, so two nodes that both think that they lead do no harm. Any thread may call it.
class Controller {
 public:
  Controller(const Context& context, Catalog& catalog, ThreadPool& pool)
      : context_(context), catalog_(catalog), pool_(pool) {}

  /// `chores` is called about once a second.
  void start(std::function<void()> chores);
  void stop() { thread_ = {}; }

  bool is_leader() const;

 private:
  using Databases = std::vector<std::shared_ptr<Database>>;

  void work(const std::stop_token& stop);
  void change_entries(const Databases& databases, const ControllerInbox::Proposals& proposals);
  /// The databases to look at: those that were woken, and in a round also those with unfinished work, or all.
  Databases due_databases(std::set<std::string> names, bool is_round, bool wants_all);
  void finish_round(const Databases& databases);
  void note_dead_nodes();
  void report_room() const;
  void raise_version() const;
  void forget_drained_nodes();
  void read_designs(const std::shared_ptr<Database>& database);

  const Context& context_;
  Catalog& catalog_;
  ThreadPool& pool_;
  std::function<void()> chores_;
  std::map<NodeId, Clock::time_point> dead_since_;
  std::set<NodeId> overdue_;
  /// What all databases were last planned on. While it stays the same, only a changed entry needs a new plan.
  using PlanInputs = std::tuple<std::shared_ptr<const Roster>, std::set<NodeId>, std::uint64_t>;
  std::optional<PlanInputs> planned_;

  std::mutex mutex_;
  /// The databases that held a lock or had design documents to check when they were last looked at.
  std::set<std::string> unfinished_;
  /// The uuids of the databases whose design documents are being read.
  std::set<std::string> reading_;
  std::jthread thread_;
};

}  // namespace sectional::cluster
