#pragma once

#include <filesystem>

#include "config/config.hpp"
#include "tests/simulation/etcd_model.hpp"

namespace sectional {
class Node;
}

namespace sectional::simulation {

/// What all hosts of a simulation share.
struct World {
  Network network;
  EtcdModel etcd{network};
  SettingValues settings{{{"cluster", "secret"}, "simulated"},
                         {{"cluster", "lease_s"}, "2"},
                         {{"storage", "cache_size"}, "8000000"},
                         {{"chttpd_auth", "secret"}, "simulated"}};
};

struct HttpAnswer {
  /// 0 if none came.
  int status = 0;
  /// Compact JSON.
  std::string body;
  /// False if no process took the request.
  bool was_accepted = true;
};

/// A machine that runs one node: the real server, from its routes down to RocksDB. Each run of it has a folder of its
/// own in the working directory, which starts as a copy of the last.
class Host {
 public:
  Host(World& world, std::string name);

  const std::string& name() const { return name_; }
  bool is_running() const;
  /// Null until it serves. Use it only on a fiber of `process`.
  Node* node() const;
  Process& process() const;

  /// Does nothing if it runs.
  void start();
  /// As SIGTERM. It waits for the end.
  void stop();
  void crash();
  void cut_power();

  /// Copies the data folder as it is now, and returns the copy's path.
  std::filesystem::path copy_folder();
  /// Makes the next start use that folder. The node must not run.
  void use_folder(std::filesystem::path folder) { folder_ = std::move(folder); }

  /// Sends a request as an admin, and waits for the answer or for half a minute.
  HttpAnswer request(const std::string& method, const std::string& target, const std::string& body = "");

 private:
  class Run;

  World& world_;
  const std::string name_;
  std::filesystem::path folder_;
  unsigned folders_ = 0;
  /// The latest run. The fibers of one that has died still refer to it, so none is destroyed.
  Run* run_ = nullptr;
};

}  // namespace sectional::simulation
