#include "server/reshard/resharder.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/async/stop.hpp"
#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "config/settings.hpp"
#include "server/reshard/steps.hpp"

namespace sectional {
namespace {

/// This key exists while all jobs are stopped. Its value is the reason.
constexpr const char* kStoppedKey = "reshard/stopped";
constexpr std::ptrdiff_t kMostOpenJobs = 2000;
constexpr std::ptrdiff_t kMostEndedJobs = 2000;
constexpr std::chrono::seconds kRetryDelay{2};

template <class Jobs>
auto& job_in(Jobs& jobs, std::string_view id) {
  const auto found = std::ranges::find(jobs, id, &ReshardJob::id);
  if (found == jobs.end()) throw Error::not_found("missing");
  return *found;
}

void check_split(const Database& database, const std::vector<HashRange>& ranges) {
  const auto layout = database.layout();
  for (const auto range : ranges) {
    if (!layout->find(range)) throw Error::not_found("The database has no shard with the range " + range.text() + ".");
    if (range.first == range.last) throw Error::bad_request("A shard of one hash cannot be split.");
  }
  if (layout->places.size() + ranges.size() > database.settings().max_q()) {
    throw Error::bad_request("A database has at most " + std::to_string(database.settings().max_q()) + " shards.")
        .because(ErrorCause::shard_limit);
  }
}

}  // namespace

/// One try at a job.
class Resharder::Run final : ReshardWatcher {
 public:
  Run(Resharder& owner, std::string id, std::stop_token stop)
      : owner_(owner), id_(std::move(id)), stop_(std::move(stop)) {}

  JobRunner::Next run() {
    try {
      // The `running` state is never saved, so after a restart the job waits again.
      update([this](ReshardJob& job) {
        job.enter(ReshardState::running, owner_.time_);
        job_ = job;
      });
      const auto database = owner_.catalog_.find(job_.database);
      if (!database || database->uuid() != job_.uuid) throw Error::not_found("The database was deleted.");
      if (job_.count == 0) check_split(*database, {job_.source});
      reshard(owner_.store_, *database, job_.targets(), *this);
      spdlog::info("{} now has {} shards", job_.database, database->layout()->places.size());
    } catch (const Stopped&) {
      if (!job_.id.empty()) spdlog::info("the resharding of {} was rolled back", job_.database);
    } catch (const std::exception& error) {
      spdlog::error("cannot reshard {}: {}", job_.database, error.what());
      return fail(error);
    }
    return std::nullopt;
  }

 private:
  template <class Change>
  void update(Change change) {
    const std::lock_guard lock(owner_.mutex_);
    if (stop_.stop_requested()) throw Stopped{};
    change(owner_.at(id_));
  }

  void check() override {
    update([](const ReshardJob& /*job*/) {});
  }

  void enter(ReshardStep step) override {
    update([&](ReshardJob& job) { job.enter(step, owner_.time_); });
  }

  void progress(std::uint64_t documents_copied, std::uint64_t documents) override {
    update([&](ReshardJob& job) {
      job.documents_copied = documents_copied;
      job.documents = documents;
    });
  }

  void complete(const std::function<void(const SavedJob&)>& commit) override {
    update([&](ReshardJob& job) {
      auto completed = job;
      completed.enter(ReshardState::completed, owner_.time_);
      commit(completed.saved());
      job = std::move(completed);
    });
  }

  JobRunner::Next fail(const std::exception& thrown) {
    const std::lock_guard lock(owner_.mutex_);
    if (stop_.stop_requested()) return std::nullopt;
    auto& job = owner_.at(id_);
    const bool may_pass = as_error(thrown).kind() == ErrorKind::unavailable;
    job.enter(may_pass ? ReshardState::waiting : ReshardState::failed, owner_.time_, thrown.what());
    if (may_pass) return kRetryDelay;
    try {
      owner_.store_.save_job(job.saved());
    } catch (const Error& error) {
      spdlog::error("cannot save a failed job, so it runs again after a restart: {}", error.what());
    }
    return std::nullopt;
  }

  Resharder& owner_;
  const std::string id_;
  const std::stop_token stop_;
  /// The job as it was when this try began.
  ReshardJob job_;
};

Resharder::Resharder(Catalog& catalog, JobStore& store, JobRunner& runner)
    : catalog_(catalog), store_(store), runner_(runner) {
  const std::lock_guard lock(mutex_);
  for (const auto& saved : store_.jobs(std::string(ReshardJob::kKeyPrefix))) jobs_.push_back(ReshardJob::load(saved));
  for (const auto& saved : store_.jobs(kStoppedKey)) switch_ = {false, JsonView(saved.json).as_string()};
  for (auto& job : jobs_) queue(job);
}

void Resharder::queue(ReshardJob& job) {
  if (stopping_ || !switch_.running || job.state != ReshardState::waiting) return;
  job.handle = runner_.add(reshardings_,
                           [this, id = job.id](const std::stop_token& stop) { return Run(*this, id, stop).run(); });
}

// Ids sort by age.
std::string Resharder::new_job_id() {
  const std::chrono::nanoseconds now = time_.wall().time_since_epoch();
  std::string bytes;
  put_fixed64(bytes, last_id_time_ = std::max(last_id_time_ + 1, static_cast<std::uint64_t>(now.count())));
  return "001-" + to_hex(bytes + random_bytes(8));
}

ReshardJob Resharder::resize(const Database& database, std::uint64_t count) {
  check_shard_count(count, database.settings());
  return add(database, {HashRange::all()}, static_cast<std::uint32_t>(count)).front();
}

std::vector<ReshardJob> Resharder::split(const Database& database, const std::vector<HashRange>& ranges) {
  check_split(database, ranges);
  return add(database, ranges, 0);
}

std::vector<ReshardJob> Resharder::add(const Database& database, const std::vector<HashRange>& sources,
                                       std::uint32_t count) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(jobs_, false, &ReshardJob::has_ended) + std::ssize(sources) > kMostOpenJobs) {
    throw Error(ErrorKind::conflict, "max_jobs_exceeded", "Too many resharding jobs are waiting.");
  }
  for (const auto& other : jobs_) {
    if (other.has_ended() || other.uuid != database.uuid()) continue;
    if (std::ranges::none_of(sources, [&](HashRange source) { return source.overlaps(other.source); })) continue;
    throw Error(ErrorKind::conflict, "conflict", "The job " + other.id + " already changes these shards.");
  }
  forget_old_jobs();
  std::vector<ReshardJob> added;
  std::vector<SavedJob> saved;
  for (const auto source : sources) {
    added.push_back({new_job_id(), database.name(), database.uuid(), database.created(), source, count});
    added.back().enter(ReshardState::waiting, time_);
    saved.push_back(added.back().saved());
  }
  store_.save_jobs(saved);
  for (const auto& job : added) queue(jobs_.emplace_back(job));
  return added;
}

void Resharder::forget_old_jobs() {
  while (std::ranges::count_if(jobs_, &ReshardJob::has_ended) >= kMostEndedJobs) {
    const auto oldest = std::ranges::find_if(jobs_, &ReshardJob::has_ended);
    store_.erase_job(oldest->saved().key);
    jobs_.erase(oldest);
  }
}

ReshardJob& Resharder::at(std::string_view id) {
  return job_in(jobs_, id);
}

std::vector<ReshardJob> Resharder::jobs() const {
  const std::lock_guard lock(mutex_);
  return jobs_;
}

ReshardJob Resharder::job(std::string_view id) const {
  const std::lock_guard lock(mutex_);
  return job_in(jobs_, id);
}

void Resharder::set_running(std::string_view id, bool running, std::string reason) {
  const std::lock_guard lock(mutex_);
  auto job = at(id);
  if (job.has_ended() || running == (job.state != ReshardState::stopped)) return;
  running ? job.enter(ReshardState::waiting, time_) : job.enter(ReshardState::stopped, time_, std::move(reason));
  store_.save_job(job.saved());
  runner_.cancel(job.handle);
  queue(at(id) = std::move(job));
}

void Resharder::remove(std::string_view id) {
  const std::lock_guard lock(mutex_);
  const auto& job = at(id);
  store_.erase_job(job.saved().key);
  runner_.cancel(job.handle);
  jobs_.erase(jobs_.begin() + (&job - jobs_.data()));
}

Resharder::Switch Resharder::main_switch() const {
  const std::lock_guard lock(mutex_);
  return switch_;
}

void Resharder::set_main_switch(Switch position) {
  const std::lock_guard lock(mutex_);
  position.running ? store_.erase_job(kStoppedKey) : store_.save_job({kStoppedKey, json_string(position.reason)});
  const bool was_running = std::exchange(switch_, std::move(position)).running;
  if (was_running == switch_.running) return;
  for (auto& job : jobs_) {
    runner_.cancel(job.handle);
    if (job.state == ReshardState::running) job.enter(ReshardState::waiting, time_, switch_.reason);
    queue(job);
  }
}

void Resharder::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  runner_.end_all(reshardings_);
}

}  // namespace sectional
