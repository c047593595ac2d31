#include "server/lifecycle/lifecycle.hpp"

#include <spdlog/spdlog.h>

#include "server/commit/policies.hpp"
#include "server/peers/context.hpp"

namespace sectional {
namespace {

constexpr std::chrono::milliseconds kLifecycleTick{200};

}  // namespace

Lifecycle::Lifecycle(const cluster::Context& context, Catalog& catalog, JobRunner& runner, BulkUpdater& updates)
    : context_(context),
      catalog_(catalog),
      runner_(runner),
      updates_(updates),
      tombstones_(runner, context.time),
      expirer_([bell = bell_] {
        const std::lock_guard lock(bell->mutex);
        bell->is_rung = true;
        bell->rung.notify_one();
      }) {
  runner.add(watches_, [this](const std::stop_token& stop) {
    watch(stop);
    return std::nullopt;
  });
}

void Lifecycle::stop() {
  runner_.end_all(watches_);
  tombstones_.stop();
  partitions_.stop();
}

void Lifecycle::watch(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      follow_directory();
      expirer_.look(expiring_);
    } catch (const std::exception& error) {
      spdlog::error("cannot follow the databases' policies: {}", error.what());
    }
    std::unique_lock lock(bell_->mutex);
    bell_->rung.wait_for(lock, stop, kLifecycleTick, [this] { return std::exchange(bell_->is_rung, false); });
  }
}

void Lifecycle::follow_directory() {
  const auto count = context_.directory.change_count();
  if (std::exchange(followed_, count) == count) return;
  expiring_.clear();
  std::vector<std::shared_ptr<Database>> purging;
  for (const auto& database : catalog_.list()) {
    const auto policies = database->policies();
    if (policies->expiry) expiring_.push_back(database);
    if (policies->record.tombstone_ttl) purging.push_back(database);
  }
  tombstones_.follow(std::move(purging));
  partitions_.follow();
  updates_.follow();
}

}  // namespace sectional
