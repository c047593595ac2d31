#include "base/async/thread_pool.hpp"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/budget.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

/// A tenant's queue that is this long and this slow takes no new work: a refusal now is better than a timeout later.
constexpr std::size_t kLongQueue = 32;
constexpr auto kLongWait = 2s;

struct Job {
  std::function<void()> run;
  Clock::time_point queued_at;
};

/// The jobs of one tenant, with those of its subtenants.
struct TenantLoad {
  std::size_t queued = 0;
  std::size_t running = 0;
};

using LaneKey = std::pair<Tenant, std::optional<Tenant>>;

/// The work of one subtenant, or what a tenant has beside that.
struct Lane {
  LaneKey key;
  TenantLoad& tenant;
  std::list<Job> waiting;
  std::size_t running = 0;

  bool may_start(std::size_t free) const {
    if (!key.second) return tenant.running < free;
    // A subtenant's first job may go beyond its tenant's half of the threads, which its neighbours may hold.
    return running == 0 ? tenant.running < 3 * free : tenant.running + 2 * running < free;
  }
};

}  // namespace

struct ThreadPool::State {
  std::size_t max_threads;
  std::size_t max_queued;
  std::mutex mutex;
  std::condition_variable wake;
  /// These have an entry only while it has a job waiting or running.
  std::map<Tenant, TenantLoad> tenants;
  std::map<LaneKey, Lane> lanes;
  /// The lanes that have jobs waiting, in the order of their turns.
  std::list<Lane*> line;
  std::size_t queued = 0;
  std::size_t running = 0;
  bool stopping = false;
  std::vector<std::jthread> threads;

  bool is_backed_up(const Lane& lane, Clock::time_point now) const {
    const auto length = lane.waiting.size();
    return length > max_queued / 4 || lane.tenant.queued > max_queued / 2 ||
           (length >= kLongQueue && now - lane.waiting.front().queued_at > kLongWait);
  }

  std::list<Lane*>::iterator next_turn() {
    return std::ranges::find_if(line, [this](const Lane* lane) { return lane->may_start(max_threads - running); });
  }

  std::function<void()> take_job(std::list<Lane*>::iterator turn) {
    auto& lane = **turn;
    auto job = std::move(lane.waiting.front().run);
    lane.waiting.pop_front();
    line.splice(line.end(), line, turn);
    if (lane.waiting.empty()) line.pop_back();
    --queued;
    ++running;
    ++lane.running;
    --lane.tenant.queued;
    ++lane.tenant.running;
    return job;
  }

  void forget_if_idle(const Lane& lane) {
    if (lane.running > 0 || !lane.waiting.empty()) return;
    const auto key = lane.key;
    const bool is_last = lane.tenant.queued + lane.tenant.running == 0;
    lanes.erase(key);
    if (is_last) tenants.erase(key.first);
  }

  void work() {
    std::unique_lock lock(mutex);
    while (true) {
      wake.wait(lock, [this] { return stopping || next_turn() != line.end(); });
      if (stopping) return;
      const auto turn = next_turn();
      auto& lane = **turn;
      auto job = take_job(turn);
      // The end of one job can let two start: its tenant's next, and another's.
      const bool has_more = next_turn() != line.end();
      lock.unlock();
      if (has_more) wake.notify_one();
      std::exchange(job, nullptr)();
      lock.lock();
      --running;
      --lane.running;
      --lane.tenant.running;
      forget_if_idle(lane);
    }
  }
};

ThreadPool::ThreadPool(std::size_t max_threads, std::size_t max_queued) : state_(new State{max_threads, max_queued}) {}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(state_->mutex);
    state_->stopping = true;
  }
  state_->wake.notify_all();
  state_->threads.clear();
}

bool ThreadPool::try_post(std::function<void()> job, Tenant tenant, Stage stage, std::optional<Tenant> subtenant) {
  auto& state = *state_;
  const auto now = Clock::now();
  {
    const std::lock_guard lock(state.mutex);
    if (state.stopping || state.queued >= state.max_queued) return false;
    const LaneKey key(tenant, subtenant);
    auto& lane = state.lanes.try_emplace(key, Lane{key, state.tenants[tenant]}).first->second;
    if (stage == Stage::first && state.is_backed_up(lane, now)) {
      state.forget_if_idle(lane);
      return false;
    }
    if (state.threads.size() < std::min(state.max_threads, state.running + state.queued + 1)) {
      state.threads.emplace_back([&state] { state.work(); });
    }
    if (lane.waiting.empty()) state.line.push_back(&lane);
    lane.waiting.push_back({std::move(job), now});
    ++state.queued;
    ++lane.tenant.queued;
  }
  state.wake.notify_one();
  return true;
}

ThreadPool::Load ThreadPool::load() const {
  const std::lock_guard lock(state_->mutex);
  return {state_->queued, state_->running, state_->max_threads};
}

}  // namespace sectional
