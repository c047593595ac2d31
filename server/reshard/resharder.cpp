#include "server/reshard/resharder.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/async/stop.hpp"
#include "cluster/directory/directory.hpp"
#include "server/peers/context.hpp"
#include "server/peers/shared_database.hpp"
#include "server/reshard/steps.hpp"

namespace sectional {
namespace {

constexpr std::chrono::seconds kRetryDelay{2};
constexpr std::chrono::seconds kProgressInterval{1};

bool is_due(const ReshardJob& job) {
  return job.state == ReshardState::waiting || job.state == ReshardState::running;
}

}  // namespace

/// One try at a job. It has the job for as long as the record says that it is running on this node.
class Resharder::Run final : ReshardWatcher {
 public:
  Run(Resharder& owner, ReshardJob job, std::stop_token stop)
      : owner_(owner), job_(std::move(job)), stop_(std::move(stop)) {}

  /// Throws `Error` if it cannot save how the job has ended.
  void run() {
    auto database = owner_.catalog_.find(job_.database);
    if (database && database->uuid() != job_.uuid) database.reset();
    if (!begin(database.get())) return;
    try {
      if (!database) throw Error::not_found("The database was deleted.");
      if (job_.count == 0) check_split(*database, {job_.source});
      reshard(*database, job_.targets(), *this);
      spdlog::info("{} now has {} shards", job_.database, database->layout()->places.size());
    } catch (const Stopped&) {
      spdlog::info("the resharding of {} was rolled back", job_.database);
    } catch (const std::exception& error) {
      spdlog::error("cannot reshard {}: {}", job_.database, error.what());
      const bool may_pass = as_error(error).kind() == ErrorKind::unavailable;
      job_.enter(may_pass ? ReshardState::waiting : ReshardState::failed, time_, error.what());
      save();
    }
  }

 private:
  bool begin(const Database* database) {
    bool has_begun = false;
    const bool exists = owner_.queue_.change(job_.id, [&](ReshardJob& job) {
      const auto routes = database != nullptr ? database->shared()->routes() : nullptr;
      const bool is_taken = routes && routes->entry.resharder && routes->entry.resharder->node != self_;
      has_begun = is_due(job) && owner_.queue_.main_switch().running && !is_taken;
      job.node = node_;
      job.enter(ReshardState::running, time_);
      job_ = job;
      return has_begun;
    });
    return exists && has_begun;
  }

  bool has(const ReshardJob& saved) const {
    return saved.state == ReshardState::running && saved.node == node_ && !stop_.stop_requested();
  }

  /// The change that makes the record equal to `job_`, unless the job has been taken away.
  ReshardQueue::Change replacement() const {
    return [this](ReshardJob& saved) { return has(std::exchange(saved, job_)); };
  }

  void save() { owner_.queue_.change(job_.id, replacement()); }

  /// Progress is only shown, so the copying goes on if it cannot be saved.
  void show_progress() {
    try {
      save();
    } catch (const Error& error) {
      spdlog::debug("cannot save the progress of resharding {}: {}", job_.database, error.what());
    }
    next_progress_ = time_.now() + kProgressInterval;
  }

  void check() override {
    const auto saved = owner_.queue_.find(job_.id);
    if (!saved || !has(*saved) || !owner_.queue_.main_switch().running) throw Stopped{};
  }

  void enter(ReshardStep step) override {
    job_.enter(step, time_);
    show_progress();
  }

  void progress(std::uint64_t documents_copied, std::uint64_t documents) override {
    job_.documents_copied = documents_copied;
    job_.documents = documents;
    if (time_.now() >= next_progress_) show_progress();
  }

  cluster::Put completion() override {
    auto put = owner_.queue_.as_put(job_.id, [this](ReshardJob& saved) {
      const bool is_own = replacement()(saved);
      saved.enter(ReshardState::completed, time_);
      return is_own;
    });
    if (!put) throw Stopped{};
    return std::move(*put);
  }

  Resharder& owner_;
  ReshardJob job_;
  const std::stop_token stop_;
  const TimeSource& time_ = owner_.context_.time;
  const cluster::NodeId self_ = owner_.context_.self;
  const std::string node_ = owner_.context_.directory.roster()->name_of(self_);
  Clock::time_point next_progress_;
};

void Resharder::follow() {
  const std::lock_guard lock(mutex_);
  const std::pair latest(queue_.due_revision(), context_.directory.roster());
  if (std::exchange(followed_, latest) != latest) schedule({});
}

void Resharder::schedule(Clock::duration delay) {
  if (stopping_) return;
  if (scheduled_) runner_.cancel(*scheduled_);
  const auto work = [this](const std::stop_token& stop) {
    run_all(stop);
    return JobRunner::Next();
  };
  scheduled_ = runner_.add(reshardings_, work, {.delay = delay});
}

void Resharder::run_all(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (stop.stop_requested()) return;
  scheduled_.reset();
  lock.unlock();
  const auto is_own = [this](const ReshardJob& job) {
    return is_due(job) && queue_.main_switch().running &&
           context_.directory.roster()->runner_of(job.uuid) == context_.self;
  };
  for (const auto& job : queue_.jobs()) {
    try {
      if (is_own(job) && !stop.stop_requested()) Run(*this, job, stop).run();
    } catch (const Error& error) {
      spdlog::warn("cannot save the resharding job of {} yet: {}", job.database, error.what());
    }
  }
  const bool has_more = std::ranges::any_of(queue_.jobs(), is_own);
  lock.lock();
  if (has_more && !scheduled_) schedule(kRetryDelay);
}

void Resharder::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  runner_.end_all(reshardings_);
}

}  // namespace sectional
