#pragma once

#include <condition_variable>

#include "server/backup/continuous/session.hpp"

namespace sectional::backups {

/// A node's continuous backup. It follows the settings, runs the rounds of a `Session`, and on the leader removes old
/// files. No write ever waits for it. Any thread may call it.
class Backups {
 public:
  struct Status {
    std::string destination;
    /// Empty if all is well on every node.
    std::string error;
    /// The last inventory that could be read, if any.
    std::shared_ptr<const Inventory> inventory;
  };
  struct Figures {
    bool is_on = false;
    bool is_failing = false;
    /// How long ago this node's last round that succeeded began.
    Clock::duration lag{};
    std::uint64_t bytes_written = 0;
  };

  /// `server` gives the uuid of the server, or of the cluster, once the node has its lease.
  Backups(const Environment& environment, std::function<std::string()> server);
  ~Backups() { stop(); }

  /// Reads the archive's inventory, but waits only a moment for that. It blocks.
  Status status();
  Figures figures() const;
  /// Gives a last round a moment, and then ends all work. It blocks.
  void stop();

 private:
  struct Options;
  struct Connection;

  void run(const std::stop_token& stop);
  /// Returns whether a round is due, and otherwise waits a moment.
  bool await_round(const std::stop_token& stop);
  void run_round(bool is_last);
  std::shared_ptr<Connection> connect(const Options& options) const;
  void set_error(std::string error);
  /// Tells the log and the other nodes when this node's error changes. It is a job of its own, since a round can hang.
  void report(const std::stop_token& stop);
  /// `mutex_` must be held.
  std::string own_error() const;
  /// Names a database whose backup is behind although every node's rounds succeed. Empty if there is none.
  std::string describe_laggard(const Inventory& inventory) const;
  void add_survey(const std::shared_ptr<Connection>& connection);
  void tidy(Connection& connection, const Inventory& inventory) const;

  const Environment environment_;
  const cluster::Context& context_ = environment_.context;
  const std::function<std::string()> server_;
  const JobKind rounds_;
  const JobKind reports_;
  const JobKind surveys_;
  /// Ends the requests to the destination.
  std::stop_source abort_;

  // Only the job of the rounds uses these.
  std::vector<RetiredReplica> retired_;
  bool was_on_ = false;
  Deadline next_round_;
  std::optional<Clock::time_point> last_tidying_;
  std::uint64_t directory_changes_ = 0;

  /// Guards the rest.
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<Connection> connection_;
  bool is_round_wanted_ = false;
  bool has_ended_ = false;
  std::string error_;
  Clock::time_point last_success_;
  std::uint64_t earlier_bytes_ = 0;
};

}  // namespace sectional::backups
