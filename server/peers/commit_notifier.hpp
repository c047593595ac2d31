#pragma once

#include <deque>

#include "cluster/directory/roster.hpp"
#include "server/peers/shared_database.hpp"

namespace sectional::cluster {

/// Tells every node of every commit, soon after it, so that feeds wake wherever they wait. It repeats the news until
/// each node has confirmed them, and sends nothing while there are none. Any thread may call it.
class CommitNotifier {
 public:
  /// Returns the database of that name, if it exists, or all databases if `name` is null.
  using Databases = std::function<std::vector<std::shared_ptr<SharedDatabase>>(const std::string* name)>;

  explicit CommitNotifier(const Context& context);

  void start(Databases databases) { databases_ = std::move(databases); }
  void stop() { is_stopped_ = true; }
  void follow(const Roster& roster);

  /// Announces a commit, here and to the other nodes.
  void publish(SharedDatabase& database, ChangeSummary changes);
  News answer(const Poll& poll);
  void hear(const News& news);
  /// Asks every other node for its latest commits at once, and signals them. It skips nodes that fail, and it blocks.
  void catch_up(Budget& budget);

 private:
  struct Listener {
    Session session{};
    std::uint64_t told_through = 0;
    bool is_being_told = false;
  };
  /// How far the notices of another node's process have been signalled here.
  struct Heard {
    std::uint64_t run = 0;
    std::uint64_t through = 0;
  };

  /// `own_mutex_` must be held.
  News news_after(std::uint64_t number) const;
  /// Has `flush` run soon. It may unlock `own_mutex_`.
  void flush_later(std::unique_lock<std::mutex>& lock);
  void flush();
  void on_told(Member member, std::optional<std::uint64_t> through);

  const Context& context_;
  const std::uint64_t run_;
  Databases databases_;
  std::atomic<bool> is_stopped_ = false;

  std::mutex own_mutex_;
  std::deque<CommitNotice> recent_;
  std::uint64_t last_ = 0;
  std::map<NodeId, Listener> listeners_;
  bool is_flush_due_ = false;
  Clock::time_point flushed_at_;

  std::mutex heard_mutex_;
  std::map<NodeId, Heard> heard_;
};

}  // namespace sectional::cluster
