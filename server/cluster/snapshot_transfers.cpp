#include "server/cluster/snapshot_transfers.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "config/settings.hpp"
#include "server/replica/hosted_replica.hpp"
#include "server/routing/routed_shard.hpp"
#include "server/shard/shard.hpp"
#include "server/shard/snapshot_steps.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostStepBytes = 4 << 20;
constexpr auto kCheckInterval = 100ms;
/// The rate limit gives credit for up to this much elapsed time, so that a step's own duration is not waited again.
constexpr auto kBurst = 250ms;

}  // namespace

class SnapshotTransfers::Transfer {
 public:
  Transfer(SnapshotTransfers& owner, std::shared_ptr<HostedReplica> replica)
      : owner_(owner), replica_(std::move(replica)) {
    const std::lock_guard lock(owner_.mutex_);
    status_ =
        owner_.running_.insert(owner_.running_.end(), {database_->name, range_, context_.time.seconds_since_1970()});
  }

  ~Transfer() {
    const std::lock_guard lock(owner_.mutex_);
    owner_.running_.erase(status_);
  }

  std::optional<ReplicaDisk::Install> run() {
    try {
      check();
      data_ = std::make_shared<ReplicaData>(database_, context_.store.reserve_shard(), range_, true);
      const auto applied = fetch();
      data_->set_partial(applied.is_partial);
      if (!applied.is_partial) await_indexes();
      return ReplicaDisk::Install{data_, applied};
    } catch (const std::exception& error) {
      if (!is_cancelled()) spdlog::warn("cannot copy {} {} yet: {}", database_->name, range_.text(), error.what());
      if (data_) data_->discard();
      return std::nullopt;
    }
  }

 private:
  bool is_cancelled() const { return owner_.is_stopping_ || replica_->is_closed(); }
  void check() const {
    if (is_cancelled()) throw Error::stopping();
  }

  Applied fetch() {
    ReadSnapshot snapshot{.is_needed = true};
    auto budget = Budget::unlimited();
    budget.read_at(&snapshot);
    budget.cancel_on(owner_.is_stopping_);
    RoutedShard source(database_, range_, replica_->number(), true);
    auto [stream, applied] = source.primary_snapshot(SnapshotKind::replica, budget);
    const auto counters = source.counters(Scope(), budget);
    const auto step_bytes = std::min(kMostStepBytes, context_.settings.move_bytes_per_second() / 4);
    for (SnapshotSteps steps(std::move(stream)); !steps.is_done();) {
      auto step = steps.next(step_bytes);
      data_->fill_from_snapshot(std::move(step.mutations));
      {
        const std::lock_guard lock(owner_.mutex_);
        status_->documents = counters.documents + counters.deleted;
        status_->documents_copied += step.documents;
        status_->bytes_copied += step.bytes;
      }
      for (const auto turn = owner_.throttle(step.bytes); check(), context_.time.now() < turn;) {
        std::this_thread::sleep_until(std::min(turn, context_.time.now() + kCheckInterval));
      }
    }
    return applied;
  }

  /// Waits for the indexes, so that the replica can lead as soon as it is in sync. A failed index is ignored, since it
  /// would fail on the primary too.
  void await_indexes() const {
    const auto definitions = database_->definitions();
    if (!definitions) return;
    for (const auto& definition : *definitions) {
      wait_for_index({data_.get()}, definition->id(), data_->store().last_sequence(), [this] { check(); });
    }
  }

  SnapshotTransfers& owner_;
  const Context& context_ = owner_.context_;
  const std::shared_ptr<HostedReplica> replica_;
  const std::shared_ptr<SharedDatabase> database_ = replica_->database();
  const HashRange range_ = replica_->data()->range();
  std::list<TransferStatus>::iterator status_;
  std::shared_ptr<ReplicaData> data_;
};

void SnapshotTransfers::start(std::shared_ptr<HostedReplica> replica) {
  const auto job = [this, replica] { replica->end_transfer(Transfer(*this, replica).run()); };
  const std::lock_guard lock(mutex_);
  if (!pool_ || !pool_->try_post(job, replica->database()->tenant())) replica->end_transfer(std::nullopt);
}

Deadline SnapshotTransfers::throttle(std::size_t bytes) {
  const std::chrono::microseconds time(bytes * 1'000'000 / context_.settings.move_bytes_per_second());
  const std::lock_guard lock(mutex_);
  return paced_until_ = std::max(paced_until_, context_.time.now() - kBurst) + time;
}

std::vector<TransferStatus> SnapshotTransfers::running() const {
  const std::lock_guard lock(mutex_);
  return {running_.begin(), running_.end()};
}

void SnapshotTransfers::stop() {
  is_stopping_ = true;
  std::unique_lock lock(mutex_);
  const auto pool = std::move(pool_);
  lock.unlock();
}

}  // namespace sectional::cluster
