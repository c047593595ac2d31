#include "server/jobs/shared_jobs.hpp"

#include <spdlog/spdlog.h>

#include "cluster/directory/directory.hpp"
#include "cluster/directory/lease.hpp"
#include "server/access/user_documents.hpp"
#include "server/catalog/catalog.hpp"
#include "server/peers/context.hpp"
#include "server/replication_spec/document_rules.hpp"

namespace sectional {
namespace {

constexpr std::chrono::milliseconds kWatchInterval{50};

}  // namespace

void ensure_system_databases(Catalog& catalog) {
  for (const auto name : {kUsersDatabase, kReplicatorDatabase, kAuditDatabase}) catalog.ensure({std::string(name)});
}

void SharedJobs::start(replicator::Environment environment) {
  environment_.emplace(std::move(environment));
  if (context_.is_standalone) return follow_roster();
  const auto look = [this] {
    try {
      follow_roster();
    } catch (const Error& error) {
      spdlog::warn("cannot take over jobs yet: {}", error.what());
    }
  };
  look();
  watcher_ = std::jthread([look](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(kWatchInterval)) look();
  });
}

template <class Runner, class Make>
void SharedJobs::run_if(bool is_wanted, std::shared_ptr<Runner>& runner, Make make) {
  if (is_wanted == (runner != nullptr)) return;
  auto other = is_wanted ? make() : nullptr;
  {
    const std::lock_guard lock(mutex_);
    runner.swap(other);
  }
  if (other) other->stop();
}

void SharedJobs::follow_roster() {
  const auto roster = context_.directory.roster();
  const cluster::Member self{context_.self, context_.lease.session()};
  const bool takes_jobs = context_.lease.is_valid() && roster->has(self) && !roster->members.at(self.node).is_leaving;
  run_if(takes_jobs, replicator_, [this] { return std::make_shared<replicator::Replicator>(catalog_, *environment_); });
  if (replicator_ && std::exchange(shared_by_, roster) != roster) replicator_->documents().share_out_again();
  run_if(takes_jobs, resharder_,
         [this] { return std::make_shared<Resharder>(context_, catalog_, reshardings_, environment_->runner); });
  follow_reshardings();
  const bool leads = takes_jobs && roster->leader == self;
  if (leads && !has_system_databases_) ensure_system_databases(catalog_);
  has_system_databases_ = leads;
}

void SharedJobs::stop() {
  watcher_ = {};
  if (replicator_) replicator_->stop();
  if (resharder_) resharder_->stop();
}

void SharedJobs::follow_reshardings() const {
  const std::lock_guard lock(mutex_);
  if (resharder_) resharder_->follow();
}

std::shared_ptr<replicator::Replicator> SharedJobs::replicator() const {
  const std::lock_guard lock(mutex_);
  return replicator_;
}

}  // namespace sectional
