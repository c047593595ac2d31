#include "server/cluster/cluster.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/text.hpp"
#include "cluster/directory/lease.hpp"
#include "model/not_found.hpp"
#include "server/cluster/administration.hpp"
#include "server/cluster/controller.hpp"
#include "server/cluster/joining.hpp"
#include "server/cluster/service/service.hpp"
#include "server/cluster/shared_settings.hpp"
#include "server/cluster/snapshot_transfers.hpp"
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

Cluster::LogoutChanges logouts_in(const Listing& changes) {
  Cluster::LogoutChanges logouts;
  for (const auto& [name, stored] : changes) {
    if (!name.starts_with(key::kLogouts)) continue;
    logouts[name.substr(key::kLogouts.size())] = stored.version > 0 ? std::optional(stored.value) : std::nullopt;
  }
  return logouts;
}

}  // namespace

struct Cluster::Parts {
  Parts(const Options& given, Config& from, const Services& services, CatalogStore& catalog_store, Reclaimer& reclaimer,
        unsigned cores)
      : options(given),
        config(from),
        folder(catalog_store.node_uuid()),
        store(services.engine, catalog_store),
        identity(join_cluster({options, config, etcd, services.engine, catalog_store, store})),
        context{node_id_of(folder),
                services.settings,
                services.engine,
                services.indexer,
                reclaimer,
                store,
                directory,
                stamp,
                lease,
                messenger,
                notifier,
                workers,
                inbox,
                [this](std::shared_ptr<HostedReplica> replica) { transfers.start(std::move(replica)); }},
        workers(cores, services.engine),
        catalog(context, services),
        pool(std::make_unique<ThreadPool>(32 + 4 * cores, 1 << 16)) {}

  void observe(const Listing& changes);
  void adopt_settings(const Listing& listing, spdlog::level::level_enum level);
  std::optional<std::string> unfitness() const;

  const Options options;
  Config& config;
  const std::string folder;
  Etcd etcd{options.etcd, etcd_connection(config), etcd_prefix(config)};
  MemberStore store;
  const Identity identity;
  const Context context;
  Directory directory{etcd, store};
  FolderStamp stamp{context.self, directory, store};
  Lease lease{etcd, directory, stamp};
  Messenger messenger{
      context, {options.bind, static_cast<std::uint16_t>(context.settings.cluster_port())}, identity.key};
  ControllerInbox inbox;
  CommitNotifier notifier{context};
  ReplicaWorkers workers;
  SnapshotTransfers transfers{context};
  ClusterCatalog catalog;
  std::unique_ptr<ThreadPool> pool;
  Service service{context, catalog, *pool};
  Controller controller{context, catalog, *pool};
  ApplySetting apply_setting;
  std::function<void(const LogoutChanges&)> adopt_logouts;
  /// Held while a setting has been changed on this node but not yet in etcd.
  std::mutex setting_mutex;
  /// Held while etcd's settings are applied, so that an older value never follows a newer one.
  std::mutex adopt_mutex;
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
  if (const auto logouts = logouts_in(changes); !logouts.empty()) adopt_logouts(logouts);
  catalog.follow(changes, has_new_roster);
  const std::lock_guard lock(adopt_mutex);
  adopt_settings(changes, spdlog::level::err);
}

void Cluster::Parts::adopt_settings(const Listing& listing, spdlog::level::level_enum level) {
  for (const auto& [name, value] : settings_in(listing)) {
    if (const auto saved = config.saved(); saved.contains(name) && saved.at(name) == value) continue;
    try {
      apply_setting(name, value);
    } catch (const std::exception& error) {
      spdlog::log(level, "cannot take the cluster's {}/{}: {}", excerpt(name.section), excerpt(name.key), error.what());
    }
  }
}

std::optional<std::string> Cluster::Parts::unfitness() const {
  if (workers.has_failed_disk()) return "Its disk has failed.";
  // If this node kept its lease, its shards would keep a primary that their other replicas cannot reach.
  if (!notifier.hears_half()) return "It cannot reach most of the other nodes.";
  return std::nullopt;
}

Cluster::Cluster(const Options& options, Config& config, const Services& services, CatalogStore& store,
                 Reclaimer& reclaimer, unsigned cores)
    : parts_(std::make_unique<Parts>(options, config, services, store, reclaimer, cores)) {}

Cluster::~Cluster() {
  stop();
  parts_->pool.reset();
}

void Cluster::follow_logouts(std::function<void(const LogoutChanges&)> adopt) {
  parts_->adopt_logouts = std::move(adopt);
}

void Cluster::start(ApplySetting apply_setting) {
  auto& parts = *parts_;
  parts.apply_setting = std::move(apply_setting);
  parts.messenger.start([&parts](const std::shared_ptr<Request>& request, OnReply on_reply) {
    parts.service.handle(request, std::move(on_reply));
  });
  spdlog::info("{} listens for other nodes on port {}", parts.options.name, parts.messenger.port());
  parts.notifier.start([&parts](const std::string* name) {
    std::vector<std::shared_ptr<SharedDatabase>> found;
    for (const auto& database : name != nullptr ? std::vector{parts.catalog.named(*name)} : parts.catalog.all()) {
      if (database) found.push_back(database->shared());
    }
    return found;
  });
  parts.directory.start([&parts](const Listing& changes) { parts.observe(changes); });
  const auto& options = parts.options;
  const std::chrono::seconds life(parts.context.settings.lease_s());
  parts.lease.start({{parts.context.self, options.name, parts.folder, 0, cluster_setting(parts.config, "zone")},
                     {{}, options.url, options.host, parts.messenger.port()},
                     life,
                     [&parts] { return parts.unfitness(); }});
  parts.controller.start([&parts] {
    parts.service.sweep(parts.directory.roster()->sessions);
    parts.catalog.retry();
    // This repairs a setting that failed to apply here, or that was rolled back here although etcd has it.
    if (const std::unique_lock lock(parts.setting_mutex, std::try_to_lock); lock) {
      const std::lock_guard adopting(parts.adopt_mutex);
      parts.adopt_settings(parts.directory.list(key::kSettings), spdlog::level::debug);
    }
  });
  for (const auto give_up = Clock::now() + life + kLongestStart; !has_lease() && Clock::now() < give_up;) {
    if (options.is_interrupted()) throw std::runtime_error("Stopped before it had joined the cluster.");
    std::this_thread::sleep_for(5ms);
  }
  // A conflict counts only after the wait, since the name may have been held by a process that has just died.
  if (const auto conflict = parts.lease.conflict(); conflict && !has_lease()) throw std::runtime_error(*conflict);
}

void Cluster::serve_forwarded(ServeForwarded serve) {
  parts_->service.serve_forwarded(std::move(serve));
}

void Cluster::stop() {
  std::call_once(parts_->stopped, [&parts = *parts_] {
    parts.service.serve_forwarded(nullptr);
    parts.lease.stop();
    parts.workers.finish_writes();
    parts.lease.revoke();
    parts.service.stop();
    parts.controller.stop();
    parts.directory.stop();
    parts.notifier.stop();
    parts.transfers.stop();
    const bool is_verified = parts.catalog.is_verified();
    parts.catalog.close();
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
  return parts_->identity.uuid;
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

std::uint32_t Cluster::version() const {
  return static_cast<std::uint32_t>(parts_->directory.roster()->version);
}

std::string Cluster::leader() const {
  const auto roster = parts_->directory.roster();
  if (!roster->leader) throw Error::unavailable("The cluster has no member.");
  return roster->name_of(roster->leader->node);
}

std::vector<NodeStatus> Cluster::nodes(bool with_counts) const {
  return node_statuses(*parts_->directory.roster(),
                       with_counts ? parts_->catalog.all() : decltype(parts_->catalog.all())());
}

std::vector<ShardStatus> Cluster::shards(const Database& database) const {
  return shard_statuses(static_cast<const ClusterDatabase&>(database));
}

std::vector<ShardStatus> Cluster::inspect(const Database& database, bool with_digests, Budget& budget) const {
  return inspect_replicas(static_cast<const ClusterDatabase&>(database), with_digests, budget);
}

GatheredTraffic Cluster::traffic(const Database& database, Budget& budget) const {
  return gather_traffic(static_cast<const ClusterDatabase&>(database), budget);
}

std::vector<TransferStatus> Cluster::transfers() const {
  return parts_->transfers.running();
}

std::size_t Cluster::queued_write_bytes() const {
  return parts_->workers.queued_bytes();
}

void Cluster::forward(const std::string& node, ForwardedRequest request, std::function<void(Forwarded)> done) {
  const auto roster = parts_->directory.roster();
  const auto* record = roster->named(node);
  if (record == nullptr) return done(no_such_node(node));
  parts_->messenger.send(record->id, std::make_shared<Request>(std::move(request)), Deadline::max(),
                         [node, done = std::move(done)](Reply reply) {
                           if (const auto* error = std::get_if<Error>(&reply.outcome)) return done(*error);
                           if (auto* response = reply.answer_to<ForwardedRequest>()) return done(std::move(*response));
                           done(Error::unavailable("The node " + node + " does not answer."));
                         });
}

std::optional<std::string> Cluster::change_setting(const SettingName& name, const std::optional<std::string>& value) {
  auto& parts = *parts_;
  std::unique_lock lock(parts.setting_mutex);
  auto previous = parts.apply_setting(name, value);
  if (!is_shared(name) || (!value && !previous)) return previous;
  try {
    // An admin's password is passed on as its hash.
    if (!parts.directory.try_commit({setting_put(name, value ? parts.config.value(name) : value)}))
      throw Error::overloaded();
  } catch (const Error&) {
    parts.apply_setting(name, previous);
    throw;
  }
  lock.unlock();
  parts.messenger.barrier();
  return previous;
}

void Cluster::share_logouts(const LogoutChanges& changes) {
  std::vector<Put> puts;
  puts.reserve(changes.size());
  for (const auto& [name, value] : changes) puts.push_back({key::kLogouts + name, value});
  if (!parts_->directory.try_commit(std::move(puts))) throw Error::overloaded();
  parts_->messenger.barrier();
}

void Cluster::set_draining(const std::string& node, bool is_draining) {
  cluster::set_draining(parts_->context, node, is_draining);
}

void Cluster::move(Database& database, HashRange range, const std::string& from, const std::string& to) {
  move_replica(static_cast<ClusterDatabase&>(database), range, from, to);
}

}  // namespace sectional::cluster
