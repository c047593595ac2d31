#include "server/node.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "cluster/directory/directory.hpp"
#include "config/machine.hpp"
#include "server/access/authenticator.hpp"
#include "server/audit/audit_log.hpp"
#include "server/backup/continuous/backups.hpp"
#include "server/backup/restorer.hpp"
#include "server/cluster/cluster.hpp"
#include "server/cluster/shared_settings.hpp"
#include "server/jobs/chores.hpp"
#include "server/jobs/compactor.hpp"
#include "server/jobs/shared_jobs.hpp"
#include "server/jobs/upload_sweeper.hpp"
#include "server/lifecycle/lifecycle.hpp"
#include "server/limits/fair_shares.hpp"
#include "server/limits/memory_allowance.hpp"
#include "server/limits/rate_limits.hpp"
#include "server/limits/running_queries.hpp"
#include "server/migration.hpp"
#include "server/peers/context.hpp"
#include "server/reshard/auto_splitter.hpp"
#include "server/shard/reclaimer.hpp"
#include "server/tenants/usage_meter.hpp"
#include "storage/catalog/catalog_store.hpp"

namespace sectional {
namespace {

constexpr std::chrono::seconds kUsageInterval{10};
constexpr std::chrono::seconds kUpkeepInterval{2};

void apply_log_level(const Settings& settings) {
  using namespace spdlog::level;
  constexpr std::array kLevels{debug,    info,     info,     warn,     warn,     err, err,
                               critical, critical, critical, critical, critical, off, off};
  spdlog::set_level(kLevels.at(settings.log_level()));
}

std::uint64_t memory_budget(const Settings& settings) {
  constexpr std::uint64_t kMiB = 1 << 20;
  return std::max(kMiB, settings.cache_size() > 0 ? settings.cache_size() : usable_memory() / 4);
}

}  // namespace

/// Each part may use those above it.
struct Node::Parts {
  Parts(Config& from, const std::filesystem::path& store, const std::string& executable, const StoreAccess& access,
        const cluster::Options& membership)
      : config(from),
        data_folder(store.parent_path()),
        name(membership.name),
        engine(store, memory_budget(settings), access),
        sandbox(executable, settings),
        cluster(membership, {config, time, migrated_store(), reclaimer, sandbox, indexer, cores}),
        restorer(executable, settings) {}

  ~Parts() {
    chores.stop();
    jobs.stop();
    // The cluster's threads call into parts that are destroyed before it, so it stops first.
    cluster.stop();
  }

  CatalogStore& migrated_store() {
    migrate(data_folder, catalog_store, time.wall());
    return catalog_store;
  }

  std::optional<std::string> apply_setting(const SettingName& setting, const std::optional<std::string>& value) {
    if (Authenticator::owns(setting)) return authenticator.change_setting(setting, value);
    if (RateLimits::owns(setting)) return rate_limits.change_setting(setting, value);
    auto previous = config.change(setting, value);
    apply_log_level(settings);
    return previous;
  }

  replicator::Logins logins() {
    const auto accepts_external = [this] {
      return std::ranges::any_of(authenticator.settings()->handlers, [](AuthenticationHandler handler) {
        return handler == AuthenticationHandler::jwt || handler == AuthenticationHandler::proxy;
      });
    };
    return {[this](std::string_view user) { return authenticator.find_blocking(user); }, accepts_external};
  }

  Config& config;
  const std::filesystem::path data_folder;
  const Settings& settings = config.settings();
  const SystemTime time;
  const std::string name;
  const unsigned cores = usable_cores();
  RateLimits rate_limits{config, time};
  MemoryAllowance memory{settings};
  RunningQueries running_queries;
  FairShares fair_shares{cores};
  Engine engine;
  CatalogStore catalog_store{engine};
  Reclaimer reclaimer{catalog_store};
  Sandbox sandbox;
  Indexer indexer{cores};
  cluster::Cluster cluster;
  Catalog& catalog = cluster.catalog();
  Authenticator authenticator{config, catalog, data_folder, (cores + 1) / 2};
  AuditLog audit_log{catalog, settings};
  JobRunner runner{time};
  /// The compactor looks up the databases of its saved jobs, so it starts only once the catalog has them.
  std::optional<Compactor> compactor;
  /// A standalone node erases its unfinished uploads as it starts.
  std::optional<UploadSweeper> upload_sweeper;
  BulkUpdater bulk_updater{cluster.context(), catalog, runner, logins()};
  std::optional<Lifecycle> lifecycle;
  std::optional<backups::Backups> backups;
  SharedJobs jobs{cluster.context(), catalog};
  AutoSplitter splitter{cluster.context(), catalog, jobs.reshardings()};
  Restorer restorer;
  Chores chores{runner};
  ThreadPool pool{16 + 4 * cores, 4096};
};

Node::Node(Config& config, const std::filesystem::path& store, const std::string& executable, const StoreAccess& access,
           const cluster::Options& membership) {
  apply_log_level(config.settings());
  parts_ = std::make_unique<Parts>(config, store, executable, access, membership);
  auto& parts = *parts_;
  // A standalone node keeps its logouts in its own file.
  auto& logouts = parts.authenticator.logouts();
  const bool shares_logouts = !parts.cluster.is_standalone();
  auto& shared = parts.cluster.settings();
  if (shares_logouts) logouts.share_through([&shared](const auto& changes) { shared.share_logouts(changes); });
  shared.connect(
      [&parts](const SettingName& setting, const auto& value) { return parts.apply_setting(setting, value); },
      [&logouts](const auto& changes) { logouts.adopt(changes); });
  parts.cluster.start();
  if (parts.cluster.has_lease()) {
    if (shares_logouts) logouts.hand_over();
    ensure_system_databases(parts.catalog);
  }
  parts.compactor.emplace(parts.catalog, parts.catalog_store, parts.runner);
  parts.backups.emplace(backups::Environment{parts.cluster.context(), parts.catalog, parts.config, parts.runner,
                                             backups::Notes(parts.data_folder)},
                        [this] { return uuid(); });
  parts.lifecycle.emplace(parts.cluster.context(), parts.catalog, parts.runner, parts.bulk_updater);
  if (!parts.cluster.is_standalone())
    parts.upload_sweeper.emplace(parts.cluster.context(), parts.catalog, parts.runner);
}

Node::~Node() {
  stop_jobs();
  stop_background_work();
}

void Node::start_jobs(const std::function<void(int, const UserContext&)>& serve_locally,
                      cluster::ServeForwarded serve_forwarded) {
  cluster().serve_forwarded(std::move(serve_forwarded));
  parts_->restorer.serve_with(serve_locally);
  const auto is_own = [&context = cluster().context()](std::string_view job) {
    return context.directory.roster()->runner_of(job) == context.self;
  };
  parts_->jobs.start(
      {config(), time(), parts_->runner, uuid(), parts_->data_folder, serve_locally, parts_->logins(), is_own});
  parts_->chores.add(kUsageInterval, [this] { cluster().usage_meter().flush(); });
  parts_->chores.add(kUpkeepInterval, [this] { parts_->audit_log.maintain(); });
  parts_->chores.add(kUpkeepInterval, [this] { parts_->splitter.look(); });
}

Restorer& Node::restorer() {
  return parts_->restorer;
}

ReshardQueue& Node::reshardings() const {
  return parts_->jobs.reshardings();
}

std::shared_ptr<replicator::Replicator> Node::replicator() const {
  return parts_->jobs.replicator();
}

std::vector<replicator::JobStatus> Node::replications() const {
  const auto running = replicator();
  return running ? running->scheduler().jobs() : std::vector<replicator::JobStatus>();
}

void Node::stop_jobs() {
  parts_->restorer.stop();
  parts_->chores.stop();
  parts_->jobs.stop();
  parts_->lifecycle->stop();
  parts_->bulk_updater.stop();
  parts_->backups->stop();
  parts_->cluster.serve_forwarded(nullptr);
}

void Node::stop_background_work() {
  parts_->cluster.stop();
  parts_->sandbox.stop();
  parts_->indexer.stop();
}

std::optional<std::string> Node::change_setting(const SettingName& name, const std::optional<std::string>& value) {
  try {
    return parts_->cluster.settings().change(name, value);
  } catch (const std::invalid_argument& error) {
    throw Error::bad_request(error.what());
  }
}

void Node::reload_settings() {
  try {
    parts_->config.reload(std::bind_front(&Parts::apply_setting, parts_.get()));
  } catch (const std::exception& error) {
    throw Error::bad_request(excerpt(error.what(), 1000));
  }
}

cluster::Cluster& Node::cluster() const {
  return parts_->cluster;
}

const std::string& Node::name() const {
  return parts_->name;
}

const std::string& Node::uuid() const {
  return parts_->cluster.uuid();
}

unsigned Node::cores() const {
  return parts_->cores;
}

const Config& Node::config() const {
  return parts_->config;
}

const Settings& Node::settings() const {
  return parts_->settings;
}

const TimeSource& Node::time() const {
  return parts_->time;
}

AuditLog& Node::audit_log() {
  return parts_->audit_log;
}

FairShares& Node::fair_shares() {
  return parts_->fair_shares;
}

Authenticator& Node::authenticator() {
  return parts_->authenticator;
}

backups::Backups& Node::backups() {
  return *parts_->backups;
}

BulkUpdater& Node::bulk_updater() {
  return parts_->bulk_updater;
}

Catalog& Node::catalog() {
  return parts_->catalog;
}

Compactor& Node::compactor() {
  return *parts_->compactor;
}

PartitionDeleter& Node::partition_deleter() {
  return parts_->lifecycle->partitions();
}

RunningQueries& Node::running_queries() {
  return parts_->running_queries;
}

MemoryAllowance& Node::memory() {
  return parts_->memory;
}

const RateLimits& Node::rate_limits() const {
  return parts_->rate_limits;
}

Engine& Node::engine() {
  return parts_->engine;
}

ThreadPool& Node::pool() {
  return parts_->pool;
}

}  // namespace sectional
