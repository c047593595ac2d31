#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "server/rights/author.hpp"

namespace sectional {

struct Settings;

/// Restores from this node's continuous backup, one job at a time. It runs `sectional restore` as a child process, so
/// the route and the command cannot differ, and the memory that a restore takes is not the server's. The child reaches
/// the server through a private socket, with the rights of whoever asked. Any thread may call it.
class Restorer {
 public:
  /// The variable that tells the child the name of that socket.
  static constexpr const char* kSocketVariable = "SECTIONAL_PARENT_SOCKET";

  struct Job {
    /// Options of the command, such as `--db=orders`, without those that name the backup and the server.
    std::vector<std::string> options;
    UserContext user;
  };
  struct Outcome {
    bool succeeded = false;
    /// What the command printed, by line.
    std::vector<std::string> messages;
  };
  using ServeLocally = std::function<void(int socket, const UserContext&)>;

  /// `executable` is this binary.
  Restorer(std::string executable, const Settings& settings)
      : executable_(std::move(executable)), settings_(settings) {}

  /// Call it once, before any job.
  void serve_with(ServeLocally serve) { serve_ = std::move(serve); }
  /// Calls `done` on another thread when the job has ended. Throws if backups are off or another job is running.
  void start(Job job, std::function<void(Outcome)> done);
  /// Interrupts the job, and refuses later ones. It blocks.
  void stop();

 private:
  Outcome run(const Job& job, const std::stop_token& stop) const;

  const std::string executable_;
  const Settings& settings_;
  ServeLocally serve_;
  std::atomic<bool> is_running_ = false;
  /// Guards the rest.
  std::mutex mutex_;
  bool has_stopped_ = false;
  std::jthread worker_;
};

}  // namespace sectional
