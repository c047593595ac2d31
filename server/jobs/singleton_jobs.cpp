#include "server/jobs/singleton_jobs.hpp"

#include <spdlog/spdlog.h>

#include "server/access/user_documents.hpp"
#include "server/replication_spec/document_rules.hpp"

namespace sectional {
namespace {

constexpr std::chrono::milliseconds kWatchInterval{50};

}  // namespace

struct SingletonJobs::Running {
  Running(Catalog& catalog, JobStore& store, const replicator::Environment& environment)
      : resharder(catalog, store, environment.runner), replicator(catalog, environment) {}

  void stop() {
    replicator.stop();
    resharder.stop();
  }

  Resharder resharder;
  replicator::Replicator replicator;
};

void ensure_system_databases(Catalog& catalog) {
  for (const auto name : {kUsersDatabase, kReplicatorDatabase}) {
    try {
      if (!catalog.find(name)) catalog.create({std::string(name)});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::precondition_failed) throw;
    }
  }
}

void SingletonJobs::start(replicator::Environment environment, std::function<bool()> is_leader) {
  environment_.emplace(std::move(environment));
  if (!is_leader) return take_turn(true);
  const auto look = [this, is_leader] {
    try {
      take_turn(is_leader());
    } catch (const Error& error) {
      spdlog::warn("cannot take over replications and resharding yet: {}", error.what());
    }
  };
  look();
  watcher_ = std::jthread([look](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(kWatchInterval)) look();
  });
}

void SingletonJobs::take_turn(bool is_leader) {
  if (is_leader == is_running()) return;
  if (is_leader) ensure_system_databases(catalog_);
  auto other = is_leader ? std::make_shared<Running>(catalog_, store_, *environment_) : nullptr;
  {
    const std::lock_guard lock(mutex_);
    running_.swap(other);
  }
  if (other) other->stop();
}

void SingletonJobs::stop() {
  watcher_ = {};
  if (is_running()) running()->stop();
}

bool SingletonJobs::is_running() const {
  const std::lock_guard lock(mutex_);
  return running_ != nullptr;
}

std::shared_ptr<SingletonJobs::Running> SingletonJobs::running() const {
  const std::lock_guard lock(mutex_);
  if (!running_) throw Error::unavailable("Replications and resharding are passing to another node.");
  return running_;
}

std::shared_ptr<Resharder> SingletonJobs::resharder() const {
  const auto both = running();
  return {both, &both->resharder};
}

std::shared_ptr<replicator::Replicator> SingletonJobs::replicator() const {
  const auto both = running();
  return {both, &both->replicator};
}

}  // namespace sectional
