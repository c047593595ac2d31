#pragma once

#include "base/async/thread_pool.hpp"
#include "server/catalog/catalog.hpp"
#include "server/cluster/service/cancellations.hpp"
#include "server/cluster/service/read_session.hpp"
#include "server/tenants/usage_meter.hpp"

namespace sectional::cluster {

class Failsafe;

/// Carries out the requests that reach this node. Any thread may call it.
class Service {
 public:
  /// A standalone node has no `failsafe`.
  Service(const Context& context, Catalog& catalog, UsageMeter& usage, ThreadPool& pool, Failsafe* failsafe)
      : context_(context), catalog_(catalog), usage_(usage), pool_(pool), failsafe_(failsafe) {}

  /// Carries out a request as a `Messenger::Handler`, and calls `on_reply` on any thread.
  void handle(const std::shared_ptr<Request>& request, OnReply on_reply, const Budget* waiter);
  /// Ends the reads and the read sessions that nobody needs any more.
  void sweep();
  /// Sets what answers forwarded requests. While it is null, they are refused.
  void serve_forwarded(ServeForwarded serve);
  /// Waits for the end of the read sessions that other nodes have here now, or for the deadline.
  void await_sessions(Deadline deadline);
  /// Cancels the reads in progress.
  void stop() { is_stopping_ = true; }

 private:
  /// Throws `not_found` unless there is a database with that name and uuid.
  std::shared_ptr<Database> database_of(const ShardNames& names) const;
  void read(std::shared_ptr<const Read> read, OnReply on_reply, const Budget* waiter);
  Reply read_in_session(Database& database, const Read& read, Deadline deadline, const Budget& asker);
  void await_index(const AwaitIndex& wait, OnReply on_reply);
  void forward(ForwardedRequest& request, OnReply on_reply);
  AskRate::Answer lend(const AskRate& ask) const;
  void vouch(const Vouch& vouch, const OnReply& on_reply);
  void post(Tenant tenant, std::function<void()> job);

  const Context& context_;
  Catalog& catalog_;
  UsageMeter& usage_;
  ThreadPool& pool_;
  Failsafe* const failsafe_;
  std::atomic<bool> is_stopping_ = false;
  ReadSessions sessions_;
  Cancellations cancellations_;
  std::mutex forwarding_mutex_;
  ServeForwarded serve_forwarded_;
};

}  // namespace sectional::cluster
