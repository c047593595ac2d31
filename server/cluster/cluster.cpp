#include "server/cluster/cluster.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/text.hpp"
#include "cluster/directory/etcd_client.hpp"
#include "cluster/directory/etcd_upkeep.hpp"
#include "cluster/directory/lease_keeper.hpp"
#include "cluster/directory/local_directory.hpp"
#include "cluster/directory/paged_etcd.hpp"
#include "model/collation.hpp"
#include "server/catalog/replica_manager.hpp"
#include "server/cluster/controller.hpp"
#include "server/cluster/joining.hpp"
#include "server/cluster/membership/failsafe.hpp"
#include "server/cluster/membership/leaving.hpp"
#include "server/cluster/membership/reachability.hpp"
#include "server/cluster/service/service.hpp"
#include "server/cluster/shared_settings.hpp"
#include "server/cluster/snapshot_transfers.hpp"
#include "server/cluster/standalone.hpp"
#include "server/peers/commit_notifier.hpp"
#include "server/peers/messenger.hpp"
#include "server/peers/receipts.hpp"
#include "server/replica/replica_workers.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

/// How long `start` waits for a lease, on top of the time that the previous run's lease may take to expire.
constexpr auto kLongestStart = 3s;
constexpr auto kLongestHandOver = 20s;
/// How long after the hand-over a job or a request may still wait for another node.
constexpr auto kLongestLastWait = 5s;

std::string cluster_setting(const Config& config, const std::string& key, const std::string& otherwise = "") {
  return config.value({"cluster", key}).value_or(otherwise);
}

std::unique_ptr<Etcd> open_etcd(const Options& options, const Config& config) {
  if (options.open_etcd) return options.open_etcd();
  const HttpClient::Options connection{.ca_file = cluster_setting(config, "etcd_ca_file"),
                                       .certificate_file = cluster_setting(config, "etcd_cert_file"),
                                       .key_file = cluster_setting(config, "etcd_key_file")};
  const auto prefix = cluster_setting(config, "etcd_prefix", "/sectional/") +
                      url_encode(cluster_setting(config, "name", "default")) + "/";
  return std::make_unique<EtcdClient>(EtcdClient::Options{options.etcd, connection, prefix,
                                                          cluster_setting(config, "etcd_user"),
                                                          cluster_setting(config, "etcd_password")});
}

/// What only a node with etcd has.
struct Membership {
  Membership(const Options& options, Config& config, CatalogStore& store, const TimeSource& time)
      : etcd(open_etcd(options, config)),
        identity(join_cluster({options, config, etcd, store})),
        directory(etcd, store),
        upkeep(etcd, time) {}

  PagedEtcd etcd;
  const Identity identity;
  EtcdDirectory directory;
  EtcdUpkeep upkeep;
};

std::unique_ptr<LocalDirectory> open_own_directory(CatalogStore& store, const NodeRecord& self) {
  if (belongs_to_cluster(store.mirror()))
    throw std::runtime_error("This data folder belongs to a cluster. Start it with --etcd.");
  const auto keys = resume_standalone(store);
  try {
    store.change_mirror({keys.begin(), keys.end()}, Durability::logged);
  } catch (const Error& error) {
    // After the next start, a token of a run that was never stored reads its feed from the beginning, which is safe.
    spdlog::warn("cannot record this start: {}", error.what());
  }
  return std::make_unique<LocalDirectory>(store, keys, self);
}

}  // namespace

struct Cluster::Parts {
  Parts(const Options& given, const Services& services)
      : options(given),
        config(services.config),
        store(services.store),
        membership(given.etcd.empty() ? nullptr : std::make_unique<Membership>(given, config, store, services.time)),
        own_directory(membership ? nullptr : open_own_directory(store, self)),
        context{self.id,
                membership == nullptr,
                config.settings(),
                services.time,
                services.sandbox,
                store.engine(),
                services.indexer,
                services.reclaimer,
                store,
                directory,
                stamp,
                lease,
                messenger,
                notifier,
                workers,
                inbox,
                loans,
                write_numbers,
                receipts,
                [this](std::shared_ptr<HostedReplica> replica) { transfers.start(std::move(replica)); }},
        workers(worker_count(services.cores), store.engine(), services.time),
        pool(std::make_unique<ThreadPool>(32 + 4 * services.cores, 1 << 16)) {}

  /// A member's network threads work as hard for each write as its workers do. Fewer workers make larger commits.
  unsigned worker_count(unsigned cores) const { return membership ? (cores + 1) / 2 : cores; }

  std::unique_ptr<Peers> open_links() const {
    if (!membership) return options.open_peers(std::nullopt, "");
    return options.open_peers(Address{options.bind, static_cast<std::uint16_t>(context.settings.cluster_port())},
                              membership->identity.key);
  }

  void start_alone();
  void take_lease(LeaseKeeper& lease_keeper);
  void do_chores();
  void observe(const Listing& changes);
  std::optional<std::string> unfitness() const;

  const Options options;
  Config& config;
  CatalogStore& store;
  const NodeRecord self{
      .id = node_id_of(store.node_uuid()),
      .name = options.name,
      .folder = store.node_uuid(),
      .zone = cluster_setting(config, "zone"),
      .newest_version = ClusterVersion{static_cast<std::uint32_t>(kNewestClusterVersion) + options.versions_ahead}};
  /// A node has one of these two.
  const std::unique_ptr<Membership> membership;
  const std::unique_ptr<LocalDirectory> own_directory;
  Directory& directory = membership ? static_cast<Directory&>(membership->directory) : *own_directory;
  const Context context;
  FolderStamp stamp{context.self, directory, store};
  Lease lease{context.time};
  TickLoans loans{store};
  WriteNumbers write_numbers;
  Receipts receipts;
  /// This and `failsafe` are null on a standalone node.
  const std::unique_ptr<LeaseKeeper> keeper =
      membership ? std::make_unique<LeaseKeeper>(
                       LeaseKeeper::Parts{lease, context.time, membership->etcd, membership->directory, stamp, loans})
                 : nullptr;
  UsageMeter usage;
  Messenger messenger{context, open_links()};
  ControllerInbox inbox;
  CommitNotifier notifier{context};
  Reachability reachability{context};
  ReplicaWorkers workers;
  SnapshotTransfers transfers{context};
  Catalog catalog{context};
  ReplicaManager replicas{context, catalog};
  std::unique_ptr<ThreadPool> pool;
  const std::unique_ptr<Failsafe> failsafe =
      membership ? std::make_unique<Failsafe>(context, catalog, membership->directory, *keeper) : nullptr;
  Service service{context, catalog, usage, *pool, failsafe.get()};
  Controller controller{context, catalog, *pool};
  SharedSettings settings{context, config, membership ? membership->identity.sealing_key : ""};
  std::atomic<bool> is_leaving = false;
  std::once_flag stopped;
};

void Cluster::Parts::observe(const Listing& changes) {
  const bool has_new_roster = std::ranges::any_of(changes, [](const auto& change) {
    return change.first.starts_with(key::kNodes) || change.first.starts_with(key::kMembers);
  });
  if (has_new_roster) {
    const auto roster = directory.roster();
    messenger.follow(*roster);
    notifier.follow(*roster);
  }
  if (membership) membership->upkeep.count(changes);
  const auto ends_lease = [](const auto& change) {
    return change.first.starts_with(key::kLeases) && change.second.version == 0;
  };
  if (std::ranges::any_of(changes, ends_lease)) keeper->wake();
  settings.follow(changes);
  replicas.follow(changes, has_new_roster);
}

std::optional<std::string> Cluster::Parts::unfitness() const {
  if (workers.has_failed_disk()) return "Its disk has failed.";
  // If this node kept its lease, its shards would keep a primary that their other replicas cannot reach.
  if (!reachability.hears_half()) return "It cannot reach most of the other nodes.";
  return std::nullopt;
}

void Cluster::Parts::do_chores() {
  service.sweep();
  replicas.retry();
  settings.repair();
  receipts.sweep(directory);
  if (!membership || !lease.is_valid() || keeper->misses_etcd()) return;
  if (controller.is_leader() && settings.seal_old_settings()) membership->upkeep.compact_soon();
  membership->upkeep.run(controller.is_leader() && context.settings.compact_etcd.is("true"), directory.revision());
}

// No request must find a standalone node's indexes or validation functions missing.
void Cluster::Parts::start_alone() {
  auto budget = Budget::unlimited();
  for (const auto& database : catalog.list()) {
    try {
      database->design_catalog().refresh(budget);
    } catch (const Error& error) {
      spdlog::error("cannot read the design documents of {} yet: {}", database->name(), error.what());
    }
  }
}

void Cluster::Parts::take_lease(LeaseKeeper& lease_keeper) {
  spdlog::info("{} listens for other nodes on port {}", options.name, messenger.port());
  const std::chrono::seconds life(context.settings.lease_s());
  const auto is_known_to_all = [this, life] {
    return std::ranges::all_of(messenger.ask_others(*directory.roster(), Sync{}, Clock::duration(life) / 10),
                               &Reply::is_answered);
  };
  lease_keeper.start({self,
                      {.url = options.url,
                       .host = options.host,
                       .port = messenger.port(),
                       .lease_seconds = context.settings.lease_s(),
                       .collator = collator_version()},
                      [this] { return unfitness(); },
                      is_known_to_all});
  failsafe->start();
  reachability.start();
  for (const auto give_up = context.time.now() + life + kLongestStart;
       !lease.is_valid() && context.time.now() < give_up;) {
    if (options.is_interrupted()) throw std::runtime_error("Stopped before it had joined the cluster.");
    std::this_thread::sleep_for(5ms);
  }
  // A conflict counts only after the wait, since the name may have been held by a process that has just died.
  if (const auto conflict = lease_keeper.conflict(); conflict && !lease.is_valid()) throw std::runtime_error(*conflict);
}

Cluster::Cluster(const Options& options, const Services& services)
    : parts_(std::make_unique<Parts>(options, services)) {}

Cluster::~Cluster() {
  stop();
  parts_->pool.reset();
}

void Cluster::start() {
  auto& parts = *parts_;
  parts.notifier.start([&parts](const std::string* name) {
    std::vector<std::shared_ptr<SharedDatabase>> found;
    for (const auto& database : name != nullptr ? std::vector{parts.catalog.find(*name)} : parts.catalog.list()) {
      if (database) found.push_back(database->shared());
    }
    return found;
  });
  parts.messenger.start([&parts](const std::shared_ptr<Request>& request, OnReply on_reply, const Budget* waiter) {
    parts.service.handle(request, std::move(on_reply), waiter);
  });
  if (is_standalone()) {
    parts.lease.set_session(kStandaloneSession);
    parts.lease.extend(Deadline::max());
  }
  parts.directory.start([&parts](const Listing& changes) { parts.observe(changes); });
  parts.controller.start([&parts] { parts.do_chores(); });
  parts.keeper ? parts.take_lease(*parts.keeper) : parts.start_alone();
}

void Cluster::serve_forwarded(ServeForwarded serve) {
  parts_->service.serve_forwarded(std::move(serve));
}

UsageMeter& Cluster::usage_meter() {
  return parts_->usage;
}

void Cluster::hand_over() {
  auto& parts = *parts_;
  // If the whole cluster is stopping, no shard may be left to take the counts later.
  parts.usage.flush_and_wait();
  if (etcd_state() == EtcdState::ok && !is_standalone() && has_lease()) {
    parts.is_leaving = true;
    const auto deadline = parts.context.time.now() + kLongestHandOver;
    cluster::hand_over(parts.context, parts.catalog, deadline);
    parts.service.await_sessions(deadline);
  }
  if (!is_standalone()) parts.messenger.stop_waiting_at(parts.context.time.now() + kLongestLastWait);
}

bool Cluster::is_leaving() const {
  return parts_->is_leaving;
}

EtcdState Cluster::etcd_state() const {
  if (is_standalone()) return EtcdState::ok;
  if (parts_->membership->upkeep.is_full()) return EtcdState::full;
  return parts_->keeper->misses_etcd() ? EtcdState::away : EtcdState::ok;
}

void Cluster::stop() {
  std::call_once(parts_->stopped, [&parts = *parts_] {
    parts.service.serve_forwarded(nullptr);
    parts.usage.flush_and_wait();
    if (parts.keeper) {
      parts.failsafe->stop();
      parts.keeper->stop();
    }
    parts.lease.end_for_good();
    parts.workers.finish_writes();
    if (parts.keeper) parts.keeper->leave();
    parts.service.stop();
    parts.controller.stop();
    if (parts.membership) parts.membership->directory.stop();
    parts.notifier.stop();
    parts.reachability.stop();
    parts.transfers.stop();
    const bool is_verified = parts.replicas.is_verified();
    parts.replicas.close();
    parts.workers.stop();
    parts.messenger.stop();
    try {
      if (is_verified) parts.stamp.close();
    } catch (const Error& error) {
      spdlog::warn("cannot record the clean stop, so the next start counts as one after a crash: {}", error.what());
    }
  });
}

const std::string& Cluster::uuid() const {
  return parts_->membership ? parts_->membership->identity.uuid : parts_->store.node_uuid();
}

bool Cluster::is_standalone() const {
  return parts_->context.is_standalone;
}

Catalog& Cluster::catalog() {
  return parts_->catalog;
}

bool Cluster::has_lease() const {
  return parts_->lease.is_valid();
}

void Cluster::require_lease() const {
  parts_->lease.require();
}

bool Cluster::is_leader() const {
  return parts_->controller.is_leader();
}

const Context& Cluster::context() const {
  return parts_->context;
}

SharedSettings& Cluster::settings() {
  return parts_->settings;
}

std::vector<TransferStatus> Cluster::transfers() const {
  return parts_->transfers.running();
}

std::size_t Cluster::queued_write_bytes() const {
  return parts_->workers.queued_bytes();
}

std::uint64_t Cluster::bytes_sent_to_peers() const {
  return parts_->messenger.bytes_sent();
}

}  // namespace sectional::cluster
