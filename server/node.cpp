#include "server/node.hpp"

#include <spdlog/spdlog.h>

#include <array>

#include "config/machine.hpp"
#include "server/access/authenticator.hpp"
#include "server/catalog.hpp"
#include "server/limits/memory_allowance.hpp"
#include "server/limits/rate_limits.hpp"
#include "server/maintenance.hpp"
#include "server/replicator/replicator.hpp"
#include "server/reshard/resharder.hpp"
#include "server/shard_workers.hpp"

namespace sectional {
namespace {

void apply_log_level(const Settings& settings) {
  using namespace spdlog::level;
  constexpr std::array kLevels{debug, info, info, warn, err, off};
  spdlog::set_level(kLevels.at(settings.log_level()));
}

std::uint64_t memory_budget(const Settings& settings) {
  constexpr std::uint64_t kMiB = 1 << 20;
  return std::max(kMiB, settings.cache_size() > 0 ? settings.cache_size() : std::min(usable_memory() / 4, 512 * kMiB));
}

}  // namespace

/// Each part may use those above it.
struct Node::Parts {
  Parts(Config& from, const std::filesystem::path& store, const std::string& executable, const StoreAccess& access)
      : config(from),
        data_folder(store.parent_path()),
        engine(store, memory_budget(settings), access),
        sandbox(executable, settings) {}

  Config& config;
  const std::filesystem::path data_folder;
  const Settings& settings = config.settings();
  const std::string name = "sectional@localhost";
  const unsigned cores = usable_cores();
  RateLimits rate_limits{config};
  MemoryAllowance memory{settings};
  Engine engine;
  CatalogStore catalog_store{engine};
  ThreadPool reclaimer{1, 1 << 20};
  Sandbox sandbox;
  Indexer indexer{cores};
  ShardWorkers workers{cores, engine, indexer};
  Catalog catalog{catalog_store, {settings, engine, sandbox, indexer, workers}, reclaimer};
  Maintenance maintenance{catalog, catalog_store};
  Resharder resharder{catalog, catalog_store};
  Authenticator authenticator{config, catalog, (cores + 1) / 2};
  ThreadPool pool{16 + 4 * cores, 4096};
  std::optional<replicator::Replicator> replicator;
};

Node::Node(Config& config, const std::filesystem::path& store, const std::string& executable,
           const StoreAccess& access) {
  apply_log_level(config.settings());
  parts_ = std::make_unique<Parts>(config, store, executable, access);
  replicator::ensure_database(parts_->catalog);
}

Node::~Node() {
  stop_background_work();
}

void Node::start_replicator(std::function<void(int, const UserContext&)> serve_locally) {
  parts_->replicator.emplace(parts_->catalog,
                             replicator::Environment{config(), uuid(), parts_->data_folder, std::move(serve_locally)});
}

replicator::Replicator& Node::replicator() {
  return *parts_->replicator;
}

void Node::stop_background_work() {
  parts_->resharder.stop();
  parts_->sandbox.stop();
  parts_->indexer.stop();
}

std::optional<std::string> Node::change_setting(const SettingName& name, const std::optional<std::string>& value) {
  try {
    if (Authenticator::owns(name)) return parts_->authenticator.change_setting(name, value);
    if (RateLimits::owns(name)) return parts_->rate_limits.change_setting(name, value);
    auto previous = parts_->config.change(name, value);
    apply_log_level(parts_->settings);
    return previous;
  } catch (const std::invalid_argument& error) {
    throw Error::bad_request(error.what());
  }
}

const std::string& Node::name() const {
  return parts_->name;
}

const std::string& Node::uuid() const {
  return parts_->catalog_store.node_uuid();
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

Authenticator& Node::authenticator() {
  return parts_->authenticator;
}

Catalog& Node::catalog() {
  return parts_->catalog;
}

Maintenance& Node::maintenance() {
  return parts_->maintenance;
}

Resharder& Node::resharder() {
  return parts_->resharder;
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

std::size_t Node::queued_write_bytes() const {
  return parts_->workers.queued_bytes();
}

ThreadPool& Node::pool() {
  return parts_->pool;
}

}  // namespace sectional
