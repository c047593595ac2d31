#include "server/update/bulk_updater.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>

#include "base/crypto/crypto.hpp"
#include "server/peers/messenger.hpp"
#include "server/rights/security.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostRunningUpdates = 256;
constexpr std::size_t kMostRunningInScope = 8;
/// The records of ended jobs are kept for a day, but no more than this many.
constexpr std::size_t kMostEndedUpdates = 256;
constexpr std::int64_t kSecondsEndedAreKept = 24 * 3600;
/// How long a request waits for its job to end, before it answers with the job.
constexpr std::chrono::seconds kUpdateMoment{1};
constexpr std::chrono::milliseconds kUpdatePollInterval{20};
constexpr std::chrono::milliseconds kUpdateRetryDelay{250};

}  // namespace

void BulkUpdater::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
  }
  runner_.end_all(updates_);
}

bool BulkUpdater::is_own(const BulkUpdate& job) const {
  return job.ended == 0 && context_.directory.roster()->runner_of(job.id) == context_.self;
}

bool BulkUpdater::is_expired(const BulkUpdate& job) const {
  return job.ended != 0 && job.ended + kSecondsEndedAreKept < context_.time.seconds_since_1970();
}

BulkUpdate BulkUpdater::start(Database& database, const Author& author, std::string request, Budget& budget) {
  const auto until = context_.time.now() + kUpdateMoment;
  BulkUpdate job{random_uuid(), database.name(),    database.uuid(),
                 author,        std::move(request), context_.time.seconds_since_1970()};
  job.documents = database.counters(author.scope, budget).documents;
  job.find_batch(database);
  if (!job.next_id) {
    try {
      job.change_batch(database, author);
      job.end(context_.time.seconds_since_1970());
      return job;
    } catch (const Error& error) {
      // Some documents may have been changed, and only this job can tell which.
      if (!error.is_server_fault() || error.kind() == ErrorKind::insufficient_storage) throw;
    }
  }
  add_job(job);
  for (; context_.time.now() < until; std::this_thread::sleep_for(kUpdatePollInterval)) {
    job = BulkUpdate::find(context_.directory, job.id).value_or(job);
    if (job.ended != 0) break;
  }
  return job;
}

void BulkUpdater::add_job(const BulkUpdate& job) {
  auto jobs = BulkUpdate::list(context_.directory);
  std::ranges::sort(jobs, std::greater(), &BulkUpdate::ended);
  std::size_t running = 0;
  std::size_t in_scope = 0;
  for (std::size_t ended = 0; const auto& other : jobs) {
    if (other.ended == 0) {
      ++running;
      if (other.uuid == job.uuid && other.author.scope == job.author.scope) ++in_scope;
    } else if (++ended >= kMostEndedUpdates || is_expired(other)) {
      BulkUpdate::change(context_.directory, other.id, [](const BulkUpdate&) { return false; });
    }
  }
  // An update that has begun to change documents must go on.
  if (job.next_id && (running >= kMostRunningUpdates || in_scope >= kMostRunningInScope))
    throw Error::too_many_requests("Too many bulk updates are running. Try again later.");
  context_.directory.try_commit({job.saved()});
  context_.messenger.barrier();
  follow();
}

BulkUpdate BulkUpdater::job(const Database& database, const Scope& scope, const std::string& id) const {
  auto found = BulkUpdate::find(context_.directory, id);
  if (!found || found->uuid != database.uuid() || (scope && found->author.scope != scope) || is_expired(*found))
    throw Error::not_found("There is no such bulk update.");
  return std::move(*found);
}

void BulkUpdater::cancel(const std::string& id) {
  BulkUpdate::change(context_.directory, id, [this](BulkUpdate& job) {
    if (job.ended != 0) return true;
    job.error = "It was cancelled.";
    job.end(context_.time.seconds_since_1970());
    return true;
  });
  context_.messenger.barrier();
}

void BulkUpdater::forget_partition(const Database& database, const PartitionKey& partition) {
  for (const auto& listed : BulkUpdate::list(context_.directory)) {
    if (listed.uuid != database.uuid()) continue;
    BulkUpdate::change(context_.directory, listed.id, [&](BulkUpdate& job) {
      std::erase_if(job.failures, [&](const BulkUpdate::Failure& failure) { return partition.contains(failure.id); });
      return job.author.scope != partition;
    });
  }
}

std::vector<BulkUpdater::Status> BulkUpdater::own_jobs() const {
  std::vector<Status> own;
  const std::lock_guard lock(mutex_);
  for (auto& job : BulkUpdate::list(context_.directory)) {
    const auto found = running_.find(job.id);
    if (is_own(job)) own.push_back({std::move(job), found != running_.end() ? found->second.fault : ""});
  }
  return own;
}

void BulkUpdater::follow() {
  const std::lock_guard lock(mutex_);
  if (is_stopped_) return;
  auto before = std::exchange(running_, {});
  for (auto& job : BulkUpdate::list(context_.directory)) {
    if (!is_own(job) || running_.insert(before.extract(job.id)).inserted) continue;
    auto& running = running_[job.id];
    const auto run = [this, job = std::move(job)](const std::stop_token& stop) mutable { return work(job, stop); };
    running.job = runner_.add(updates_, run, {{}, true});
  }
  for (const auto& [id, ended] : before) runner_.cancel(ended.job);
}

Author BulkUpdater::current_author(const BulkUpdate& job, const Database& database) const {
  Author author{replicator::narrow_to_account(job.author.user, logins_), job.author.scope};
  if (!database.security()->authorise(author, partitions_in(author.scope)).has(Rights::read | Rights::write))
    throw replicator::RightsLost("Whoever asked for it may no longer read and write there.");
  return author;
}

bool BulkUpdater::advance(BulkUpdate& job) {
  const auto database = catalog_.find(job.database);
  if (!database || database->uuid() != job.uuid) {
    BulkUpdate::change(context_.directory, job.id, [](const BulkUpdate&) { return false; });
    return false;
  }
  // A batch must be saved before it is changed, so the job moves on to it only then.
  auto next = job;
  try {
    job.change_batch(*database, current_author(job, *database));
    next = job;
    if (next.next_id) next.find_batch(*database);
  } catch (const Error& error) {
    if (error.is_server_fault() && error.cause() != ErrorCause::data_corruption) throw;
    next.error = error.reason();
  }
  if (next.is_done() || !next.error.empty()) next.end(context_.time.seconds_since_1970());
  // A node that had the job before may have got further, and the job may have been cancelled.
  std::optional<BulkUpdate> latest;
  BulkUpdate::change(context_.directory, job.id, [&](BulkUpdate& saved) {
    if (saved.ended == 0 && saved.batches == job.batches) saved = next;
    latest = saved;
    return true;
  });
  if (latest) job = std::move(*latest);
  return latest && job.ended == 0;
}

JobRunner::Next BulkUpdater::work(BulkUpdate& job, const std::stop_token& stop) {
  const auto report = [&](const std::string& fault) {
    const std::lock_guard lock(mutex_);
    const auto own = running_.find(job.id);
    if (own != running_.end() && std::exchange(own->second.fault, fault) != fault && !fault.empty())
      spdlog::warn("a bulk update of {} cannot go on yet: {}", job.database, fault);
  };
  try {
    context_.directory.await_observer();
    for (; advance(job); report("")) {
      if (stop.stop_requested()) return Clock::duration();
    }
    return std::nullopt;
  } catch (const std::exception& error) {
    report(error.what());
    return kUpdateRetryDelay;
  }
}

}  // namespace sectional
