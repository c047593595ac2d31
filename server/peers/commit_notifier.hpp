#pragma once

#include <deque>

#include "cluster/directory/roster.hpp"
#include "server/peers/shared_database.hpp"

namespace sectional::cluster {

/// Tells every node of every commit, soon after it, so that feeds wake wherever they wait. Each node keeps one long
/// poll open to each other node. A poll is answered when there is news, or within a second, so it is also the
/// heartbeat. Any thread may call it.
class CommitNotifier {
 public:
  /// Returns the database of that name, if it exists, or all databases if `name` is null.
  using Databases = std::function<std::vector<std::shared_ptr<SharedDatabase>>(const std::string* name)>;

  explicit CommitNotifier(const Context& context);

  void start(Databases databases);
  void stop() { is_stopped_ = true; }
  /// Starts to poll new members.
  void follow(const Roster& roster);

  /// Announces a commit, here and to the other nodes. Empty `scopes` mean that any partition may have changed.
  void publish(SharedDatabase& database, std::vector<Scope> scopes);
  void answer(const Poll& poll, OnReply on_reply);
  /// Asks every other node for its latest commits at once, and signals them. It skips nodes that fail, and it blocks.
  void catch_up(Budget& budget);

  /// Whether this node has lately heard from at least half of the members, counting itself.
  bool hears_half() const;

 private:
  struct Peer {
    Session session{};
    Clock::time_point heard_at;
    std::uint64_t run = 0;
    std::uint64_t heard_through = 0;
  };

  void poll(Member member);
  void hear(NodeId node, Reply& reply);
  void signal(SharedDatabase& database, const CommitNotice& notice) const;
  Poll::Answer news_for(const Poll& poll) const;
  void flush();
  void beat();

  const Context& context_;
  const std::uint64_t run_;
  Databases databases_;
  std::atomic<bool> is_stopped_ = false;

  std::mutex own_mutex_;
  std::deque<CommitNotice> recent_;
  std::uint64_t last_ = 0;
  std::vector<std::pair<Poll, OnReply>> polls_;
  bool is_flush_due_ = false;

  mutable std::mutex peers_mutex_;
  std::map<NodeId, Peer> peers_;
};

}  // namespace sectional::cluster
