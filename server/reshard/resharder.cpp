#include "server/reshard/resharder.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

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

struct Interrupted {};

/// Ids sort by age.
std::string new_job_id() {
  std::string bytes;
  put_fixed64(bytes, static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count()));
  return "001-" + to_hex(bytes + random_bytes(8));
}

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

/// One try at a job, on the resharder's thread.
class Resharder::Run final : ReshardWatcher {
 public:
  Run(Resharder& owner, ReshardJob job) : owner_(owner), job_(std::move(job)) {}

  void run() {
    try {
      const auto database = owner_.catalog_.find(job_.database);
      if (!database || database->uuid() != job_.uuid) throw Error::not_found("The database was deleted.");
      if (job_.count == 0) check_split(*database, {job_.source});
      reshard(owner_.catalog_, *database, job_.targets(), *this);
      spdlog::info("{} now has {} shards", job_.database, database->layout()->places.size());
    } catch (const Interrupted&) {
      spdlog::info("the resharding of {} was rolled back", job_.database);
    } catch (const std::exception& error) {
      spdlog::error("cannot reshard {}: {}", job_.database, error.what());
      as_error(error).kind() == ErrorKind::unavailable ? try_again(error.what()) : fail(error.what());
    }
  }

 private:
  template <class Change>
  void update(Change change) {
    const std::lock_guard lock(owner_.mutex_);
    if (owner_.current_ != job_.id) throw Interrupted{};
    change(owner_.at(job_.id));
  }

  void check() override {
    update([](const ReshardJob& /*job*/) {});
  }

  void enter(ReshardStep step) override {
    update([&](ReshardJob& job) { job.enter(step); });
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
      completed.enter(ReshardState::completed);
      commit(completed.saved());
      job = std::move(completed);
    });
  }

  void try_again(const std::string& reason) {
    std::unique_lock lock(owner_.mutex_);
    if (owner_.current_ != job_.id) return;
    owner_.at(job_.id).enter(ReshardState::waiting, reason);
    owner_.wake_.wait_for(lock, kRetryDelay, [this] { return owner_.stopping_; });
  }

  void fail(const std::string& reason) {
    const std::lock_guard lock(owner_.mutex_);
    if (owner_.current_ != job_.id) return;
    auto& job = owner_.at(job_.id);
    job.enter(ReshardState::failed, reason);
    try {
      owner_.store_.save_job(job.saved());
    } catch (const Error& error) {
      spdlog::error("cannot save a failed job, so it runs again after a restart: {}", error.what());
    }
  }

  Resharder& owner_;
  const ReshardJob job_;
};

Resharder::Resharder(Catalog& catalog) : catalog_(catalog), store_(catalog.jobs()) {
  for (const auto& saved : store_.jobs(std::string(ReshardJob::kKeyPrefix))) jobs_.push_back(ReshardJob::load(saved));
  for (const auto& saved : store_.jobs(kStoppedKey)) switch_ = {false, JsonView(saved.json).as_string()};
  thread_ = std::jthread([this] { work(); });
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
    added.back().enter(ReshardState::waiting);
    saved.push_back(added.back().saved());
  }
  store_.save_jobs(saved);
  jobs_.insert(jobs_.end(), added.begin(), added.end());
  wake_.notify_one();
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

void Resharder::interrupt(const ReshardJob& job) {
  if (current_ == job.id) current_.clear();
}

void Resharder::set_running(std::string_view id, bool running, std::string reason) {
  const std::lock_guard lock(mutex_);
  auto job = at(id);
  if (job.has_ended() || running == (job.state != ReshardState::stopped)) return;
  running ? job.enter(ReshardState::waiting) : job.enter(ReshardState::stopped, std::move(reason));
  store_.save_job(job.saved());
  interrupt(job);
  at(id) = std::move(job);
  wake_.notify_one();
}

void Resharder::remove(std::string_view id) {
  const std::lock_guard lock(mutex_);
  const auto& job = at(id);
  store_.erase_job(job.saved().key);
  interrupt(job);
  jobs_.erase(jobs_.begin() + (&job - jobs_.data()));
}

Resharder::Switch Resharder::main_switch() const {
  const std::lock_guard lock(mutex_);
  return switch_;
}

void Resharder::set_main_switch(Switch position) {
  const std::lock_guard lock(mutex_);
  position.running ? store_.erase_job(kStoppedKey) : store_.save_job({kStoppedKey, json_string(position.reason)});
  switch_ = std::move(position);
  for (auto& job : jobs_) {
    if (switch_.running || job.state != ReshardState::running) continue;
    job.enter(ReshardState::waiting, switch_.reason);
    interrupt(job);
  }
  wake_.notify_one();
}

void Resharder::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    current_.clear();
    wake_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
}

// The `running` state is never saved, so after a restart the job waits again.
void Resharder::work() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const auto next = std::ranges::find(jobs_, ReshardState::waiting, &ReshardJob::state);
    if (!switch_.running || next == jobs_.end()) {
      wake_.wait(lock);
      continue;
    }
    next->enter(ReshardState::running);
    current_ = next->id;
    Run run(*this, *next);
    lock.unlock();
    run.run();
    lock.lock();
  }
}

}  // namespace sectional
