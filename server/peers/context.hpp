#pragma once

#include <functional>
#include <memory>

#include "cluster/membership.hpp"

namespace sectional {
class Engine;
class Indexer;
class MemberStore;
class Reclaimer;
struct Settings;
}  // namespace sectional

namespace sectional::cluster {

class ControllerInbox;
class ReplicaWorkers;
class Directory;
class FolderStamp;
class HostedReplica;
class Lease;
class Messenger;
class CommitNotifier;

/// The components of a cluster member, for each other's use. `Cluster` owns them, and stops all their threads before it
/// destroys any.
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
  CommitNotifier& notifier;
  ReplicaWorkers& workers;
  ControllerInbox& controller;
  /// Starts to fill a replica from a snapshot of its primary.
  std::function<void(std::shared_ptr<HostedReplica>)> start_transfer;
};

}  // namespace sectional::cluster
