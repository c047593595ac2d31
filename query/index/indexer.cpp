#include "query/index/indexer.hpp"

#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "query/index/document_counts.hpp"
#include "query/index/index_step.hpp"
#include "query/index/joint_step.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

constexpr auto kBatchingDelay = 250ms;
/// While its shard is unchanged, a failed index answers queries with its error for this long before it is retried.
constexpr auto kRetryDelay = 10s;
/// Steps grow or shrink to take about this long.
constexpr auto kStepTime = 50ms;
constexpr std::size_t kFirstStepDocuments = 64;
constexpr std::size_t kMostStepDocuments = 4096;
/// Threads beyond the cores, so that indexes stuck in a looping function leave room for the others.
constexpr unsigned kSpareThreads = 3;

struct Slot;

/// The scheduling state of one index across all its shards. The scheduler serves these round-robin.
struct IndexQueue {
  Tenant tenant = Tenant::server;
  std::deque<std::shared_ptr<Slot>> queue;
  unsigned running = 0;
  unsigned failed_slots = 0;
  bool is_enqueued = false;
};

struct Waiter {
  Sequence sequence;
  std::weak_ptr<IndexCallback> callback;
};

struct Failure {
  Error error;
  Clock::time_point when;
  Sequence sequence;

  bool is_full_disk() const { return error.kind() == ErrorKind::insufficient_storage; }
};

/// One index of one shard.
struct Slot {
  std::weak_ptr<Indexer::Shard> shard;
  IndexId index;
  /// Null for the built-in document counts, and for an index that is to be erased.
  std::shared_ptr<const IndexDefinition> definition;
  std::shared_ptr<IndexQueue> turn;
  IndexState state;
  std::size_t step_documents = kFirstStepDocuments;
  bool queued = false;
  bool running = false;
  bool is_paused = false;
  bool is_on_demand = false;
  /// Whether its last step took in few documents, and quickly.
  bool is_light = false;
  /// The highest sequence that anybody has waited for.
  std::optional<Sequence> demanded;
  std::optional<std::string> lowest_written;
  std::int64_t started = 0;
  std::optional<Failure> failure;
  std::vector<Waiter> waiters;

  bool is_unwanted() const { return !definition && index != keys::kDocumentCounts; }
  bool lacks_demand() const { return definition && is_on_demand && (!demanded || state.has_reached(*demanded)); }
  /// A query that waits for one index does not wait for others too.
  bool may_step_jointly() const { return is_light && definition && definition->maps_jointly() && waiters.empty(); }

  /// Calls back the waiters whose sequence is reached, or on an error all of them. Drops cancelled waiters.
  void answer(const std::optional<Error>& error) {
    std::erase_if(waiters, [&](const Waiter& waiter) {
      const auto callback = waiter.callback.lock();
      if (callback && !error && !state.has_reached(waiter.sequence)) return false;
      if (callback) (*callback)(error);
      return true;
    });
  }

  /// Wakes all waiters without an error. Their queries restart, and find whatever has replaced the index.
  void dismiss_waiters() {
    for (auto& waiter : waiters) waiter.sequence = 0;
    answer(std::nullopt);
  }

  void record(StepResult result) {
    state = std::move(result.state);
    auto& lowest = result.lowest_written;
    if (lowest && (!lowest_written || lowest < lowest_written)) lowest_written = std::move(lowest);
  }

  void clear_failure() {
    if (failure) --turn->failed_slots;
    failure.reset();
  }
};

void leave_queue(const std::shared_ptr<Slot>& slot) {
  if (std::exchange(slot->queued, false)) std::erase(slot->turn->queue, slot);
}

}  // namespace

struct Indexer::Shard {
  std::shared_ptr<const ShardStore> store;
  Tenant tenant{};
  std::atomic<bool> notified = false;
  /// Guarded by the scheduler's mutex, like everything in the slots. Empty once the shard is detached.
  std::map<IndexId, std::shared_ptr<Slot>> slots;
  FoldTiming folds;
};

class Indexer::Scheduler {
 public:
  explicit Scheduler(unsigned cores) : cores_(cores) {
    for (unsigned i = 0; i < cores + kSpareThreads; ++i) threads_.emplace_back([this] { work(); });
  }

  std::mutex mutex;
  /// Every shard on which an index is behind, and some on which none is any more.
  std::set<std::weak_ptr<Shard>, std::owner_less<>> stirred;

  Slot& slot(const std::shared_ptr<Shard>& shard, IndexId index) {
    auto& slot = shard->slots[index];
    if (!slot) slot = std::make_shared<Slot>(Slot{shard, index, nullptr, maintenance_queue_});
    return *slot;
  }

  void set_definition(const std::shared_ptr<Slot>& slot, std::shared_ptr<const IndexDefinition> definition) {
    slot->clear_failure();
    leave_queue(slot);
    slot->definition = std::move(definition);
    slot->turn = slot->definition ? turn_of(slot->definition) : maintenance_queue_;
    if (const auto shard = slot->shard.lock(); shard && slot->definition) slot->turn->tenant = shard->tenant;
    if (!slot->definition) slot->dismiss_waiters();
    schedule(slot);
  }

  void schedule(const std::shared_ptr<Slot>& slot, bool urgent = false) {
    stirred.insert(slot->shard);
    if (slot->running || slot->is_paused || slot->failure || (slot->queued && !urgent)) return;
    if (slot->lacks_demand()) return;
    const auto shard = slot->shard.lock();
    if (!shard || (!slot->is_unwanted() && slot->state.has_reached(shard->store->last_sequence()))) return;
    leave_queue(slot);
    auto& queue = slot->turn->queue;
    queue.insert(urgent ? queue.begin() : queue.end(), slot);
    slot->queued = true;
    if (slot->started == 0) slot->started = std::time(nullptr);
    enqueue(slot->turn);
  }

  void schedule_later(const std::shared_ptr<Shard>& shard) {
    stirred.insert(shard);
    delayed_.emplace_back(Clock::now() + kBatchingDelay, shard);
    if (delayed_.size() == 1) wake_.notify_all();
  }

  bool stopping() const { return stopping_; }

  void stop() {
    {
      const std::lock_guard lock(mutex);
      stopping_ = true;
    }
    wake_.notify_all();
    threads_.clear();
    const std::lock_guard lock(mutex);
    for (const auto& turn : std::exchange(run_queue_, {})) {
      for (const auto& slot : std::exchange(turn->queue, {})) slot->answer(Error::stopping());
    }
  }

 private:
  std::shared_ptr<IndexQueue> turn_of(const std::shared_ptr<const IndexDefinition>& definition) {
    if (turns_.size() >= 2 * live_turns_) {
      std::erase_if(turns_, [](const auto& entry) { return entry.second.expired(); });
      live_turns_ = turns_.size() + 1;
    }
    auto& known = turns_[definition];
    auto turn = known.lock();
    if (!turn) known = turn = std::make_shared<IndexQueue>();
    return turn;
  }

  void enqueue(const std::shared_ptr<IndexQueue>& turn) {
    if (turn->is_enqueued || turn->queue.empty() || turn->running >= cores_) return;
    turn->is_enqueued = true;
    run_queue_.push_back(turn);
    wake_.notify_one();
  }

  void release_delayed() {
    for (const auto now = Clock::now(); !delayed_.empty() && delayed_.front().first <= now; delayed_.pop_front()) {
      const auto shard = delayed_.front().second.lock();
      if (!shard) continue;
      shard->notified = false;
      for (const auto& [index, slot] : shard->slots) {
        if (slot->failure && slot->failure->is_full_disk()) slot->clear_failure();
        if (index != keys::kDocumentCounts || !shard->folds.puts_off(*shard->store, now)) {
          schedule(slot);
        } else if (!shard->notified.exchange(true)) {
          schedule_later(shard);
        }
      }
    }
  }

  /// The first turn in line whose tenant may have another thread.
  auto next_turn() {
    return std::ranges::find_if(run_queue_, [this](const auto& turn) {
      return may_take_slot(static_cast<std::size_t>(std::ranges::count(running_tenants_, turn->tenant)),
                           cores_ + kSpareThreads - running_tenants_.size());
    });
  }

  std::shared_ptr<Slot> pick() {
    for (auto next = next_turn(); next != run_queue_.end(); next = next_turn()) {
      const auto turn = std::move(*next);
      run_queue_.erase(next);
      turn->is_enqueued = false;
      if (turn->queue.empty()) continue;
      auto slot = std::move(turn->queue.front());
      turn->queue.pop_front();
      slot->queued = false;
      slot->answer(std::nullopt);
      // An index that failed on one shard will likely fail on the others at the same cost, so it runs only for waiters.
      const bool rests = turn != maintenance_queue_ && turn->failed_slots > 0 && slot->waiters.empty();
      if (!rests) ++turn->running;
      enqueue(turn);
      if (!rests) return slot;
    }
    return nullptr;
  }

  void work() {
    // Requests come first when the cores are busy.
    ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), 5);
    std::unique_lock lock(mutex);
    while (!stopping_) {
      release_delayed();
      if (const auto slot = pick()) {
        const auto turn = slot->turn;
        running_tenants_.push_back(turn->tenant);
        if (next_turn() != run_queue_.end()) wake_.notify_one();
        run(slot, lock);
        running_tenants_.erase(std::ranges::find(running_tenants_, turn->tenant));
        --turn->running;
        enqueue(turn);
      } else if (delayed_.empty()) {
        wake_.wait(lock);
      } else {
        wake_.wait_until(lock, Clock::time_point(delayed_.front().first));
      }
    }
  }

  static StepResult step(const ShardStore& store, IndexId index, const IndexDefinition* definition, std::size_t size) {
    if (definition != nullptr) return advance_index(store, *definition, size);
    if (index == keys::kDocumentCounts) return {fold_document_counts(store)};
    erase_index(store, index);
    return {};
  }

  void run(const std::shared_ptr<Slot>& slot, std::unique_lock<std::mutex>& lock) {
    const auto shard = slot->shard.lock();
    if (!shard || !shard->slots.contains(slot->index)) return;
    if (const auto slots = take_with_companions(slot, *shard); slots.size() > 1) return run_jointly(slots, shard, lock);
    const auto definition = slot->definition;
    const bool erasing = slot->is_unwanted();
    const auto sequence = shard->store->last_sequence();
    const auto start = Clock::now();
    std::optional<Error> error;
    StepResult result;
    slot->running = true;
    if (erasing) slot->state = {};
    lock.unlock();
    try {
      result = step(*shard->store, slot->index, definition.get(), slot->step_documents);
    } catch (const std::exception& thrown) {
      error = as_error(thrown);
    }
    lock.lock();
    slot->running = false;
    const auto took = Clock::now() - start;
    slot->is_light = !error && took < kStepTime && result.state.has_reached(sequence) &&
                     result.state.documents_read - slot->state.documents_read <= kMostJointDocuments;

    // A shard that was detached meanwhile has no slots, and nothing would ever clear this one's failure.
    if (error && !shard->slots.contains(slot->index)) return;
    if (error && definition == slot->definition) return fail(*slot, {*error, Clock::now(), sequence});
    if (!error) slot->record(std::move(result));
    slot->answer(std::nullopt);
    if (took < kStepTime) slot->step_documents = std::min(slot->step_documents * 2, kMostStepDocuments);
    if (took > 3 * kStepTime) slot->step_documents = std::max<std::size_t>(slot->step_documents / 4, 1);

    if (erasing && slot->is_unwanted()) {
      shard->slots.erase(slot->index);
    } else {
      continue_after_step(slot, shard, sequence);
    }
  }

  /// The slot, and if it may share its step, those of its shard that may too. They leave their queues.
  static std::vector<std::shared_ptr<Slot>> take_with_companions(const std::shared_ptr<Slot>& first, Shard& shard) {
    std::vector slots{first};
    if (!first->may_step_jointly()) return slots;
    for (const auto& [index, slot] : shard.slots) {
      if (slots.size() == kMostJointIndexes) break;
      if (!slot->queued || !slot->may_step_jointly() || slot->turn->failed_slots > 0) continue;
      leave_queue(slot);
      slots.push_back(slot);
    }
    return slots;
  }

  /// If the joint step is not taken or fails, each slot steps alone next, so a failure is blamed on the right index.
  void run_jointly(const std::vector<std::shared_ptr<Slot>>& slots, const std::shared_ptr<Shard>& shard,
                   std::unique_lock<std::mutex>& lock) {
    IndexDefinitions kept;
    std::vector<const IndexDefinition*> definitions;
    for (const auto& slot : slots) {
      slot->running = true;
      definitions.push_back(kept.emplace_back(slot->definition).get());
    }
    const auto sequence = shard->store->last_sequence();
    std::vector<StepResult> results;
    lock.unlock();
    try {
      results = advance_jointly(*shard->store, definitions);
    } catch (const std::exception& thrown) {
      spdlog::debug("a joint step of indexes failed: {}", thrown.what());
    }
    lock.lock();
    for (std::size_t i = 0; i < slots.size(); ++i) {
      auto& slot = *slots[i];
      slot.running = false;
      slot.is_light = !results.empty();
      if (slot.is_light) {
        slot.record(std::move(results[i]));
        slot.answer(std::nullopt);
      }
      continue_after_step(slots[i], shard, sequence);
    }
  }

  /// `sequence` was the shard's last when the step began.
  void continue_after_step(const std::shared_ptr<Slot>& slot, const std::shared_ptr<Shard>& shard, Sequence sequence) {
    if (slot->is_unwanted() || !slot->waiters.empty() || !slot->state.has_reached(sequence)) {
      if (slot->lacks_demand()) slot->started = 0;
      schedule(slot, !slot->waiters.empty());
    } else {
      slot->started = 0;
      // A notification that fell due during the step skipped this slot, since it was running.
      if (!slot->state.has_reached(shard->store->last_sequence()) && !shard->notified.exchange(true)) {
        schedule_later(shard);
      }
    }
  }

  void fail(Slot& slot, Failure failure) const {
    if (!stopping_) spdlog::error("an index failed: {}: {}", failure.error.name(), failure.error.what());
    slot.answer(failure.error);
    slot.failure = std::move(failure);
    slot.started = 0;
    slot.step_documents = 1;
    ++slot.turn->failed_slots;
  }

  const unsigned cores_;
  std::condition_variable wake_;
  bool stopping_ = false;
  /// The turn shared by all slots without a definition: those that fold document counts or erase an index.
  const std::shared_ptr<IndexQueue> maintenance_queue_ = std::make_shared<IndexQueue>();
  std::map<std::weak_ptr<const IndexDefinition>, std::weak_ptr<IndexQueue>, std::owner_less<>> turns_;
  std::size_t live_turns_ = 1;
  std::deque<std::shared_ptr<IndexQueue>> run_queue_;
  /// The tenant of each step in progress.
  std::vector<Tenant> running_tenants_;
  std::deque<std::pair<Clock::time_point, std::weak_ptr<Shard>>> delayed_;
  std::vector<std::jthread> threads_;
};

Indexer::Indexer(unsigned cores) : scheduler_(std::make_unique<Scheduler>(cores)) {}

Indexer::~Indexer() {
  stop();
}

void Indexer::stop() {
  scheduler_->stop();
}

std::shared_ptr<Indexer::Shard> Indexer::attach(std::shared_ptr<const ShardStore> store, Tenant tenant) {
  auto shard = std::make_shared<Shard>();
  shard->store = std::move(store);
  shard->tenant = tenant;
  scheduler_->slot(shard, keys::kDocumentCounts);
  if (shard->store->last_sequence() == 0) return shard;
  auto budget = Budget::unlimited();
  ShardReader reader(*shard->store, budget);
  for (const auto index : stored_indexes(reader)) scheduler_->slot(shard, index);
  return shard;
}

void Indexer::define(const std::shared_ptr<Shard>& shard, const IndexDefinitions& definitions) {
  std::map<IndexId, std::shared_ptr<const IndexDefinition>> wanted;
  for (const auto& definition : definitions) {
    // Of equal definitions, one that follows every write wins.
    if (auto& known = wanted[definition->id()]; !known || known->is_on_demand()) known = definition;
  }
  const std::lock_guard lock(scheduler_->mutex);
  if (shard->slots.empty()) return;
  for (const auto& [index, definition] : wanted) scheduler_->slot(shard, index);
  for (const auto& [index, slot] : shard->slots) {
    auto& definition = wanted[index];
    const bool was_on_demand = std::exchange(slot->is_on_demand, definition && definition->is_on_demand());
    if (!definition || !slot->definition) {
      scheduler_->set_definition(slot, std::move(definition));
    } else if (was_on_demand) {
      scheduler_->schedule(slot);
    }
  }
}

void Indexer::detach(Shard& shard) {
  const std::lock_guard lock(scheduler_->mutex);
  for (const auto& [index, slot] : std::exchange(shard.slots, {})) {
    slot->clear_failure();
    slot->dismiss_waiters();
    scheduler_->stirred.erase(slot->shard);
  }
}

void Indexer::notify(const std::shared_ptr<Shard>& shard) {
  if (shard->notified.exchange(true)) return;
  const std::lock_guard lock(scheduler_->mutex);
  scheduler_->schedule_later(shard);
}

void Indexer::wait(const std::shared_ptr<Shard>& shard, IndexId index, Sequence sequence,
                   const std::shared_ptr<IndexCallback>& callback) {
  const std::lock_guard lock(scheduler_->mutex);
  if (scheduler_->stopping()) return (*callback)(Error::stopping());
  const auto found = shard->slots.find(index);
  if (found == shard->slots.end() || found->second->is_unwanted()) return (*callback)(std::nullopt);
  const auto& slot = found->second;
  const auto last = shard->store->last_sequence();
  sequence = std::min(sequence, last);
  if (slot->state.has_reached(sequence)) return (*callback)(std::nullopt);
  if (slot->failure && !slot->failure->is_full_disk() && slot->failure->sequence == last &&
      Clock::now() < slot->failure->when + kRetryDelay) {
    return (*callback)(slot->failure->error);
  }
  slot->clear_failure();
  slot->waiters.push_back({sequence, callback});
  slot->demanded = std::max(sequence, slot->demanded.value_or(0));
  scheduler_->schedule(slot, slot->waiters.size() == 1);
}

Sequence Indexer::oldest_checkpoint(const Shard& shard) const {
  const std::lock_guard lock(scheduler_->mutex);
  auto oldest = shard.store->last_sequence();
  for (const auto& [index, slot] : shard.slots) {
    if (index != keys::kDocumentCounts) oldest = std::min(oldest, slot->state.checkpoint);
  }
  return oldest;
}

std::optional<std::string> Indexer::take_lowest_written(const Shard& shard, IndexId index) {
  const std::lock_guard lock(scheduler_->mutex);
  const auto found = shard.slots.find(index);
  return found == shard.slots.end() ? std::nullopt : std::exchange(found->second->lowest_written, std::nullopt);
}

void Indexer::while_paused(const std::shared_ptr<Shard>& shard, IndexId index, const std::function<void()>& work) {
  std::unique_lock lock(scheduler_->mutex);
  const auto found = shard->slots.find(index);
  if (found == shard->slots.end()) return;
  const auto slot = found->second;
  slot->is_paused = true;
  leave_queue(slot);
  while (slot->running) {
    lock.unlock();
    std::this_thread::sleep_for(1ms);
    lock.lock();
  }
  lock.unlock();
  const auto resume = [&] {
    lock.lock();
    slot->is_paused = false;
    slot->state = {};
    scheduler_->schedule(slot, true);
  };
  try {
    work();
  } catch (...) {
    resume();
    throw;
  }
  resume();
}

std::set<Tenant> Indexer::busy_tenants() {
  std::set<Tenant> tenants;
  const std::lock_guard lock(scheduler_->mutex);
  std::erase_if(scheduler_->stirred, [&](const std::weak_ptr<Shard>& stirred) {
    const auto shard = stirred.lock();
    if (!shard) return true;
    const auto is_behind = [last = shard->store->last_sequence()](const auto& entry) {
      return last > 0 && !entry.second->state.has_reached(last);
    };
    if (!shard->notified && std::ranges::none_of(shard->slots, is_behind)) return true;
    tenants.insert(shard->tenant);
    return false;
  });
  return tenants;
}

IndexActivity Indexer::activity(const Shard& shard, IndexId index) const {
  const std::lock_guard lock(scheduler_->mutex);
  const auto found = shard.slots.find(index);
  if (found == shard.slots.end()) return {};
  const auto& slot = *found->second;
  return {slot.queued || slot.running, slot.started, slot.waiters.size()};
}

}  // namespace sectional
