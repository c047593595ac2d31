#include "server/async/thread_pool.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace sectional {

struct ThreadPool::State {
  std::size_t max_threads;
  std::size_t max_queued;
  std::mutex mutex;
  std::condition_variable wake;
  std::deque<std::function<void()>> jobs;
  std::size_t idle = 0;
  bool stopping = false;
  std::vector<std::jthread> threads;

  void work() {
    std::unique_lock lock(mutex);
    while (true) {
      ++idle;
      wake.wait(lock, [this] { return stopping || !jobs.empty(); });
      --idle;
      if (stopping) return;
      auto job = std::move(jobs.front());
      jobs.pop_front();
      lock.unlock();
      std::exchange(job, nullptr)();
      lock.lock();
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

bool ThreadPool::try_post(std::function<void()> job) {
  auto& state = *state_;
  {
    const std::lock_guard lock(state.mutex);
    if (state.stopping || state.jobs.size() >= state.max_queued) return false;
    if (state.jobs.size() >= state.idle && state.threads.size() < state.max_threads) {
      state.threads.emplace_back([&state] { state.work(); });
    }
    state.jobs.push_back(std::move(job));
  }
  state.wake.notify_one();
  return true;
}

}  // namespace sectional
