#pragma once

#include "cluster/membership.hpp"

namespace sectional {
class Engine;
class Indexer;
class MemberStore;
class Reclaimer;
struct Settings;
}  // namespace sectional

namespace sectional::cluster {

class CopyWorkers;
class Directory;
class FolderStamp;
class Lease;
class Messenger;
class Notices;
class Steward;
class Transfers;

/// The parts of a member that the others use. `Cluster` owns them, and stops all their threads before it destroys any.
struct Context {
  NodeId self;
  const Settings& settings;
  Engine& engine;
  Indexer& indexer;
  Reclaimer& reclaimer;
  MemberStore& store;
  Directory& directory;
  FolderStamp& stamp;
  Lease& lease;
  Messenger& messenger;
  Notices& notices;
  CopyWorkers& workers;
  Transfers& transfers;
  Steward& steward;
};

}  // namespace sectional::cluster
