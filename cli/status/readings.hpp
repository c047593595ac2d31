#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/common/remote.hpp"

namespace sectional::status {

/// The samples of one node's metrics.
class Samples {
 public:
  Samples() = default;
  /// Reads Prometheus's text format.
  explicit Samples(std::string_view text);

  /// The value of a series, named with its labels as the node writes them. 0 if it is absent.
  std::uint64_t operator[](const std::string& series) const;

 private:
  std::map<std::string, double> values_;
};

struct NodeReading {
  std::string name;
  bool is_live = true;
  bool is_draining = false;
  /// The newest cluster version that its build speaks.
  std::int64_t newest_version = 0;
  /// Why a live node has given no samples, if so.
  std::string error;
  Samples samples;

  bool has_samples() const { return is_live && error.empty(); }
};

struct ReplicationReading {
  std::string id;
  std::string error;
};

/// What a server tells of itself and its cluster.
struct Readings {
  std::string url;
  std::string version;
  /// Why the node that was asked does not serve. If it is set, the members below are empty.
  std::string not_serving;
  bool is_in_maintenance = false;
  bool is_cluster = false;
  std::vector<NodeReading> nodes;
  /// Empty if backups are off.
  std::string backup_destination;
  std::string backup_error;
  /// Those that have failed, or keep crashing.
  std::vector<ReplicationReading> broken_replications;
};

/// Throws if the server cannot be reached, or refuses the login.
Readings take_readings(Remote& server);

}  // namespace sectional::status
