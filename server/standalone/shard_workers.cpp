#include "server/standalone/shard_workers.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <span>
#include <thread>

#include "server/commit/write_damage.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostQueuedBytes = 128 << 20;
constexpr std::size_t kMostBatchBytes = 4 << 20;

struct Job {
  std::shared_ptr<const WriteTarget> target;
  WriteRequest request;
  std::vector<Mutation> mutations;
  /// Gets the edits' results, and the error if the whole job failed.
  std::function<void(std::vector<EditResult>, const std::optional<Error>&)> done;
  std::size_t bytes = 0;
  std::vector<EditResult> results;
  WriteDamage damage;

  void finish(const std::optional<Error>& of_commit) {
    const auto& error = damage.whole_write_error ? damage.whole_write_error : of_commit;
    if (error) results.assign(request.edits.size(), *error);
    done(std::move(results), error);
  }
  bool only_erases() const { return is_erasure(request, mutations); }
};

/// One commit of a worker.
class Commit {
 public:
  Commit(Engine& engine, Indexer& indexer, CounterCache& counters)
      : engine_(engine), indexer_(indexer), counters_(counters) {}

  void run(std::span<Job> jobs) {
    auto error = prepare(jobs);
    if (error) {
      for (auto& job : jobs) job.damage = find_damage(*job.target->store, job.request, job.mutations);
      error = prepare(jobs);
    }
    try {
      if (!error) batch_->commit(Durability::synced);
    } catch (const std::exception& thrown) {
      error = as_error(thrown);
      counters_.clear();
    }
    for (auto& [target, part] : parts_) {
      if (!error && part.last_sequence != target->store->last_sequence()) {
        target->store->set_last_sequence(part.last_sequence);
        indexer_.notify(target->indexes);
      }
      if (!error && part.ticket.first != 0 && target->new_run) target->new_run->is_saved = true;
      target->sequencer->finish(part.ticket, !error);
    }
    // Subscribers are woken last, so that they find every sequence of this commit finished.
    for (auto& [target, part] : parts_) {
      if (error || part.ticket.first == 0 || !target->signal->has_subscribers()) continue;
      target->signal->notify(part.writer.changed_scopes());
    }
    for (auto& job : jobs) job.finish(error);
  }

 private:
  struct ShardPart {
    ShardPart(ShardStore& store, Batch& batch, CounterCache& counters) : writer(store, batch, &counters) {}
    ShardWriter writer;
    Sequencer::Ticket ticket;
    Sequence last_sequence = 0;
  };

  /// Fills the batch. If that fails, it leaves nothing behind, and can be called again.
  std::optional<Error> prepare(std::span<Job> jobs) {
    batch_.emplace(engine_);
    if (std::ranges::all_of(jobs, &Job::only_erases)) batch_->allow(ReserveShare::all);
    try {
      for (auto& job : jobs) {
        if (!job.damage.whole_write_error) check_and_apply(job);
      }
      for (auto& [target, part] : parts_) {
        part.last_sequence = part.writer.finish();
        const auto& run = target->new_run;
        if (part.ticket.first != 0 && run && !run->is_saved)
          CatalogStore::add_run(*batch_, run->database_uuid, run->run);
      }
      return std::nullopt;
    } catch (const std::exception& thrown) {
      for (const auto& [target, part] : parts_) target->sequencer->finish(part.ticket, false);
      parts_.clear();
      counters_.clear();
      return as_error(thrown);
    }
  }

  void check_and_apply(Job& job) {
    const auto& target = *job.target;
    auto& part = parts_.try_emplace(&target, *target.store, *batch_, counters_).first->second;
    for (const auto& mutation : job.mutations) part.writer.apply(mutation);
    job.results = check_request(part.writer, job.request, job.damage.documents,
                                [&](std::uint64_t count) { return target.sequencer->draw(part.ticket, count); });
  }

  Engine& engine_;
  Indexer& indexer_;
  CounterCache& counters_;
  std::optional<Batch> batch_;
  std::map<const WriteTarget*, ShardPart> parts_;
};

}  // namespace

class ShardWorkers::Worker {
 public:
  Worker(Engine& engine, Indexer& indexer) : engine_(engine), indexer_(indexer), thread_([this] { work(); }) {}

  ~Worker() {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    wake_.notify_one();
  }

  void submit(Job job) {
    {
      std::unique_lock lock(mutex_);
      if (queued_bytes_ >= kMostQueuedBytes && !job.request.edits.empty()) {
        lock.unlock();
        return job.finish(Error::overloaded());
      }
      queued_bytes_ += job.bytes;
      queue_.push_back(std::move(job));
    }
    wake_.notify_one();
  }

  std::size_t queued_bytes() {
    const std::lock_guard lock(mutex_);
    return queued_bytes_;
  }

 private:
  /// Waits for the jobs of the next commit. Returns none once the worker is stopping and its queue is empty.
  std::vector<Job> take_jobs() {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    std::vector<Job> jobs;
    for (std::size_t bytes = 0; !queue_.empty() && bytes < kMostBatchBytes; queue_.pop_front()) {
      bytes += queue_.front().bytes;
      queued_bytes_ -= queue_.front().bytes;
      jobs.push_back(std::move(queue_.front()));
    }
    return jobs;
  }

  void work() {
    while (true) {
      auto jobs = take_jobs();
      if (jobs.empty()) return;
      // On a full disk, deletions must not fail with the writes beside them.
      const std::size_t together = engine_.accepts_documents() ? jobs.size() : 1;
      for (std::span rest = jobs; !rest.empty(); rest = rest.subspan(together)) {
        Commit(engine_, indexer_, counters_).run(rest.first(together));
      }
    }
  }

  Engine& engine_;
  Indexer& indexer_;
  CounterCache counters_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Job> queue_;
  std::size_t queued_bytes_ = 0;
  bool stopping_ = false;
  std::jthread thread_;
};

ShardWorkers::ShardWorkers(unsigned count, Engine& engine, Indexer& indexer) {
  for (unsigned i = 0; i < count; ++i) workers_.push_back(std::make_unique<Worker>(engine, indexer));
}

ShardWorkers::~ShardWorkers() = default;

std::size_t ShardWorkers::queued_bytes() const {
  std::size_t sum = 0;
  for (const auto& worker : workers_) sum += worker->queued_bytes();
  return sum;
}

ShardWorkers::Worker& ShardWorkers::worker_of(const WriteTarget& target) const {
  return *workers_[static_cast<std::uint64_t>(target.store->id()) % workers_.size()];
}

void ShardWorkers::submit(std::shared_ptr<const WriteTarget> target, WriteRequest request, WriteCallback done) {
  auto& worker = worker_of(*target);
  Job job{std::move(target), std::move(request)};
  job.done = [done = std::move(done)](std::vector<EditResult> results, const std::optional<Error>& /*error*/) {
    done(std::move(results));
  };
  job.bytes = bytes_of(job.request);
  worker.submit(std::move(job));
}

void ShardWorkers::submit(std::shared_ptr<const WriteTarget> target, std::vector<Mutation> mutations,
                          ApplyCallback done) {
  auto& worker = worker_of(*target);
  Job job{std::move(target), {}, std::move(mutations)};
  job.done = [done = std::move(done)](const std::vector<EditResult>& /*results*/, const std::optional<Error>& error) {
    done(error);
  };
  for (const auto& mutation : job.mutations) job.bytes += bytes_of(mutation);
  worker.submit(std::move(job));
}

}  // namespace sectional
