#include "server/replica/replica_workers.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "server/replica/hosted_replica.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto kTickInterval = 100ms;
/// Applying several entries a round lets a replica that is catching up gain on a busy primary, which makes one.
constexpr int kMostAppliesInRow = 64;
constexpr auto kLongestFinish = 1s;
constexpr auto kLogInterval = 10s;

}  // namespace

void ReplicaWorker::post(std::shared_ptr<HostedReplica> replica, std::function<void()> action) {
  {
    const std::lock_guard lock(mutex_);
    if (is_stopping_) return;
    actions_.emplace_back(std::move(replica), std::move(action));
  }
  wake_.notify_one();
}

void ReplicaWorker::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
  active_.clear();
  ticking_.clear();
}

bool ReplicaWorker::take_actions() {
  std::unique_lock lock(mutex_);
  const auto has_news = [this] { return is_stopping_ || !actions_.empty() || !active_.empty(); };
  ticking_.empty() ? wake_.wait(lock, has_news) : void(wake_.wait_until(lock, next_tick_, has_news));
  const auto actions = std::exchange(actions_, {});
  const bool goes_on = !is_stopping_;
  lock.unlock();
  for (const auto& [replica, action] : actions) {
    action();
    replica->update_serving_state();
    active_.insert(replica);
  }
  return goes_on;
}

bool ReplicaWorker::commit(Pass pass, const Replicas& replicas) {
  if (std::ranges::none_of(replicas, &HostedReplica::has_work)) return false;
  std::vector<HostedReplica*> staged;
  try {
    Batch batch(engine_);
    for (const auto& replica : replicas) {
      if (replica->stage(pass, batch, counters_)) staged.push_back(replica.get());
    }
    if (!staged.empty()) batch.commit(pass == Pass::store ? Durability::synced : Durability::logged);
  } catch (const std::exception& thrown) {
    counters_.clear();
    if (replicas.size() == 1) {
      (*replicas.begin())->failed(as_error(thrown));
    } else {
      // Each replica is tried alone, so that one replica's fault does not stop the others.
      for (const auto& replica : replicas) commit(pass, {replica});
    }
    return false;
  }
  for (auto* replica : staged) replica->committed();
  return !staged.empty();
}

void ReplicaWorker::work() {
  for (bool goes_on = true; goes_on;) {
    goes_on = take_actions();
    if (time_.now() >= next_tick_) {
      next_tick_ = time_.now() + kTickInterval;
      for (const auto& replica : ticking_) replica->tick();
      active_.insert(ticking_.begin(), ticking_.end());
    }
    for (int applies = 0; applies < kMostAppliesInRow && commit(Pass::apply, active_);) ++applies;
    for (const auto& replica : active_) replica->start_write();
    commit(Pass::store, active_);
    std::erase_if(active_, [this](const auto& replica) {
      replica->update_serving_state();
      replica->needs_ticks() ? void(ticking_.insert(replica)) : void(ticking_.erase(replica));
      return !replica->has_work() && !replica->has_backlog();
    });
    is_writing_ = std::ranges::any_of(ticking_, &HostedReplica::is_writing);
  }
}

ReplicaWorkers::ReplicaWorkers(unsigned count, Engine& engine, const TimeSource& time) : engine_(engine), time_(time) {
  for (unsigned i = 0; i < count; ++i) workers_.push_back(std::make_unique<ReplicaWorker>(engine, time));
}

void ReplicaWorkers::finish_writes() const {
  const auto give_up = time_.now() + kLongestFinish;
  while (std::ranges::any_of(workers_, &ReplicaWorker::is_writing) && time_.now() < give_up) {
    std::this_thread::sleep_for(1ms);
  }
}

void ReplicaWorkers::stop() {
  for (const auto& worker : workers_) worker->stop();
}

void ReplicaWorkers::note_failure(const Error& error, bool is_retried) {
  if (engine_.has_failed()) has_failed_disk_ = true;
  if (!is_retried || time_.now() < logged_at_.load() + kLogInterval) return;
  logged_at_ = time_.now();
  spdlog::error("a copy cannot write, and keeps trying: {}", error.what());
}

}  // namespace sectional::cluster
