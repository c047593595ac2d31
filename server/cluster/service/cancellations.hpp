#pragma once

#include <map>
#include <mutex>
#include <tuple>

#include "base/budget.hpp"
#include "server/peers/ticket.hpp"

namespace sectional::cluster {

class Directory;

/// The requests in progress on this node that their senders can cancel. Any thread may call it.
class Cancellations {
 public:
  /// The flag that is set if the ticket is cancelled. The ticket is listed for as long as the flag is held.
  CancelFlag watch(const Ticket& ticket);
  /// Does nothing unless the ticket is listed.
  void cancel(const Ticket& ticket);
  /// Cancels the tickets of senders that have left the cluster.
  void cancel_orphans(const Directory& directory);

 private:
  using Key = std::tuple<NodeId, Session, std::uint64_t>;
  static Key key_of(const Ticket& ticket) { return {ticket.sender.node, ticket.sender.session, ticket.number}; }

  /// The flags share it, since they may outlive this object.
  struct Table {
    std::mutex mutex;
    std::multimap<Key, std::atomic<bool>> flags;
  };
  const std::shared_ptr<Table> table_ = std::make_shared<Table>();
};

}  // namespace sectional::cluster
