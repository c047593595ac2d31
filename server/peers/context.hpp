#pragma once

#include <functional>
#include <memory>

#include "cluster/membership.hpp"

namespace sectional {
class Engine;
class Indexer;
class CatalogStore;
class Reclaimer;
class Sandbox;
class TimeSource;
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
class Receipts;
class TickLoans;
class WriteNumbers;

/// The components of a node, for each other's use. `Cluster` stops all their threads before any is destroyed.
struct Context {
  NodeId self;
  /// Whether the node is a cluster of one for good. Its shards are then always here, and it draws every sequence.
  bool is_standalone;
  const Settings& settings;
  const TimeSource& time;
  Sandbox& sandbox;
  Engine& engine;
  Indexer& indexer;
  Reclaimer& reclaimer;
  CatalogStore& store;
  Directory& directory;
  FolderStamp& stamp;
  Lease& lease;
  Messenger& messenger;
  CommitNotifier& notifier;
  ReplicaWorkers& workers;
  ControllerInbox& controller;
  TickLoans& loans;
  WriteNumbers& write_numbers;
  Receipts& receipts;
  /// Starts to fill a replica from a snapshot of its primary.
  std::function<void(std::shared_ptr<HostedReplica>)> start_transfer;
};

}  // namespace sectional::cluster
