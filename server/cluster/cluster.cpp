#include "server/cluster/cluster.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/text.hpp"
#include "cluster/directory/lease_keeper.hpp"
#include "cluster/directory/local_directory.hpp"
#include "server/catalog/replica_manager.hpp"
#include "server/cluster/controller.hpp"
#include "server/cluster/directory_jobs.hpp"
#include "server/cluster/joining.hpp"
#include "server/cluster/service/service.hpp"
#include "server/cluster/shared_settings.hpp"
#include "server/cluster/snapshot_transfers.hpp"
#include "server/cluster/standalone.hpp"
#include "server/peers/commit_notifier.hpp"
#include "server/peers/messenger.hpp"
#include "server/replica/replica_workers.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

/// How long `start` waits for a lease, on top of the time that the previous run's lease may take to expire.
constexpr auto kLongestStart = 3s;

std::string cluster_setting(const Config& config, const std::string& key, const std::string& otherwise = "") {
  return config.value({"cluster", key}).value_or(otherwise);
}

HttpClient::Options etcd_connection(const Config& config) {
  return {.ca_file = cluster_setting(config, "etcd_ca_file"),
          .certificate_file = cluster_setting(config, "etcd_cert_file"),
          .key_file = cluster_setting(config, "etcd_key_file")};
}

std::string etcd_prefix(const Config& config) {
  return "/sectional/" + url_encode(cluster_setting(config, "name", "default")) + "/";
}

/// What only a node with etcd has.
struct Membership {
  Membership(const Options& options, Config& config, CatalogStore& store)
      : etcd(options.etcd, etcd_connection(config), etcd_prefix(config)),
        identity(join_cluster({options, config, etcd, store})),
        directory(etcd, store) {}

  Etcd etcd;
  const Identity identity;
  EtcdDirectory directory;
};

std::unique_ptr<LocalDirectory> open_own_directory(CatalogStore& store, NodeRecord self) {
  if (belongs_to_cluster(store.mirror()))
    throw std::runtime_error("This data folder belongs to a cluster. Start it with --etcd.");
  const auto keys = resume_standalone(store);
  try {
    store.change_mirror({keys.begin(), keys.end()}, Durability::logged);
  } catch (const Error& error) {
    // After the next start, a token of a run that was never stored reads its feed from the beginning, which is safe.
    spdlog::warn("cannot record this start: {}", error.what());
  }
  return std::make_unique<LocalDirectory>(store, keys, std::move(self));
}

}  // namespace

struct Cluster::Parts {
  Parts(const Options& given, const Services& services)
      : options(given),
        config(services.config),
        store(services.store),
        membership(given.etcd.empty() ? nullptr : std::make_unique<Membership>(given, config, store)),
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
                [this](std::shared_ptr<HostedReplica> replica) { transfers.start(std::move(replica)); }},
        workers(services.cores, store.engine(), services.time),
        pool(std::make_unique<ThreadPool>(32 + 4 * services.cores, 1 << 16)) {
    if (membership) keeper.emplace(lease, services.time, membership->etcd, membership->directory, stamp);
  }

  std::optional<Address> own_address() const {
    if (!membership) return std::nullopt;
    return Address{options.bind, static_cast<std::uint16_t>(context.settings.cluster_port())};
  }

  void start_alone();
  void take_lease(LeaseKeeper& lease_keeper);
  void do_chores();
  void observe(const Listing& changes);
  std::optional<std::string> unfitness() const;

  const Options options;
  Config& config;
  CatalogStore& store;
  const NodeRecord self{node_id_of(store.node_uuid()), options.name, store.node_uuid(), 0,
                        cluster_setting(config, "zone")};
  /// A node has one of these two.
  const std::unique_ptr<Membership> membership;
  const std::unique_ptr<LocalDirectory> own_directory;
  Directory& directory = membership ? static_cast<Directory&>(membership->directory) : *own_directory;
  const Context context;
  DirectoryJobs jobs{directory};
  FolderStamp stamp{context.self, directory, store};
  Lease lease{context.time};
  std::optional<LeaseKeeper> keeper;
  Messenger messenger{context, own_address(), membership ? membership->identity.key : ""};
  ControllerInbox inbox;
  CommitNotifier notifier{context};
  ReplicaWorkers workers;
  SnapshotTransfers transfers{context};
  Catalog catalog{context};
  ReplicaManager replicas{context, catalog};
  std::unique_ptr<ThreadPool> pool;
  Service service{context, catalog, *pool};
  Controller controller{context, catalog, *pool};
  SharedSettings settings{context, config};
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
  settings.follow(changes);
  replicas.follow(changes, has_new_roster);
}

std::optional<std::string> Cluster::Parts::unfitness() const {
  if (workers.has_failed_disk()) return "Its disk has failed.";
  // If this node kept its lease, its shards would keep a primary that their other replicas cannot reach.
  if (!notifier.hears_half()) return "It cannot reach most of the other nodes.";
  return std::nullopt;
}

void Cluster::Parts::do_chores() {
  service.sweep(directory.roster()->sessions);
  replicas.retry();
  settings.repair();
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
  lease_keeper.start({self, {{}, options.url, options.host, messenger.port()}, life, [this] { return unfitness(); }});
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
  parts.messenger.start([&parts](const std::shared_ptr<Request>& request, OnReply on_reply) {
    parts.service.handle(request, std::move(on_reply));
  });
  parts.notifier.start([&parts](const std::string* name) {
    std::vector<std::shared_ptr<SharedDatabase>> found;
    for (const auto& database : name != nullptr ? std::vector{parts.catalog.find(*name)} : parts.catalog.list()) {
      if (database) found.push_back(database->shared());
    }
    return found;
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

void Cluster::stop() {
  std::call_once(parts_->stopped, [&parts = *parts_] {
    parts.service.serve_forwarded(nullptr);
    if (parts.keeper) parts.keeper->stop();
    parts.lease.end_for_good();
    parts.workers.finish_writes();
    if (parts.keeper) parts.keeper->revoke();
    parts.service.stop();
    parts.controller.stop();
    if (parts.membership) parts.membership->directory.stop();
    parts.notifier.stop();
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

JobStore& Cluster::jobs() {
  return parts_->jobs;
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

}  // namespace sectional::cluster
