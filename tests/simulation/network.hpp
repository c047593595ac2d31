#pragma once

#include <map>
#include <memory>

#include "net/peers.hpp"
#include "tests/simulation/scheduler.hpp"

namespace sectional::simulation {

/// The name of etcd's host.
inline const std::string kEtcdHost = "etcd";

/// The wires between hosts. A connection behaves as TCP does: its messages keep their order, wait while their way is
/// cut, and are lost only when it breaks.
class Network {
 public:
  /// The links of the calling fiber's process, which runs on that host.
  std::unique_ptr<Peers> open(const std::string& host);

  /// When a message that is sent now arrives.
  Time arrival(const std::string& from, const std::string& to) const;
  /// Lets nothing through in that direction for a while.
  void cut(const std::string& from, const std::string& to, Time stretch);
  /// Breaks the connections to a host.
  void reset(const std::string& host);
  /// The same, and it refuses new ones, as after its process has died. A host without power does neither.
  void close(const std::string& host);

  /// The longest that a message takes on a sound wire.
  Time latency = std::chrono::milliseconds(1);
  /// All requests and replies so far.
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;

 private:
  class Endpoint;
  class Links;
  struct Connection;

  std::map<std::pair<std::string, std::string>, Time> cut_until_;
  std::map<std::string, std::shared_ptr<Endpoint>> listening_;
};

}  // namespace sectional::simulation
