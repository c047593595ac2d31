#include "server/lifecycle/partition_deleter.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>

#include "base/crypto/crypto.hpp"
#include "server/lifecycle/own_edits.hpp"
#include "server/peers/messenger.hpp"
#include "server/routing/routed_writes.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostDeletionJobs = 1000;
/// How long a request waits for the erasure of a small partition, before it answers with the job.
constexpr std::chrono::seconds kMoment{2};
constexpr std::chrono::milliseconds kJobPollInterval{20};
constexpr std::chrono::milliseconds kStepRetryDelay{250};

}  // namespace

void PartitionDeleter::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
  }
  runner_.end_all(removals_);
  runner_.end_all(scrubs_);
}

PartitionDeleter::Outcome PartitionDeleter::remove(Database& database, const PartitionKey& partition, bool erases,
                                                   Budget& budget) {
  const auto counters = database.counters(partition, budget);
  const PartitionDeletion job{sequential_uuid(),
                              database.name(),
                              database.uuid(),
                              partition,
                              erases,
                              counters.last_sequence,
                              counters.documents,
                              context_.time.seconds_since_1970()};
  const bool is_small = counters.documents + counters.deleted <= kOwnEditsInBatch;
  if (Sequence reached = 0; !erases && (is_small || job.documents == 0)) {
    if (job.documents > 0) job.remove_some(database, reached);
    return {job.documents};
  }

  if (PartitionDeletion::list(context_.directory).size() >= kMostDeletionJobs)
    throw Error(ErrorKind::conflict, "max_jobs_exceeded", "Too many partitions are being deleted. Try again later.");
  if (erases) {
    const auto close = [&](cluster::PolicyRecord& policies) {
      policies.access[partition.text()] = PartitionAccess::closed;
      policies.may_have_erased = true;
    };
    catalog_.change_policies(database, close, {job.saved()});
  } else {
    context_.directory.try_commit({job.saved()});
    context_.messenger.barrier();
  }
  follow();
  for (const auto end = context_.time.now() + kMoment; is_small && context_.time.now() < end;) {
    std::this_thread::sleep_for(kJobPollInterval);
    if (context_.directory.find(job.saved().key).version == 0) return {job.documents};
  }
  return {job.documents, job.id};
}

std::vector<std::string> PartitionDeleter::keys_being_erased(const Database& database) const {
  std::vector<std::string> keys;
  for (const auto& job : PartitionDeletion::list(context_.directory)) {
    if (job.erases && job.uuid == database.uuid()) keys.push_back(job.partition.text());
  }
  return keys;
}

std::vector<PartitionDeleter::Status> PartitionDeleter::own_jobs() const {
  std::vector<Status> own;
  const std::lock_guard lock(mutex_);
  for (auto& job : PartitionDeletion::list(context_.directory)) {
    if (!is_own(job)) continue;
    const auto found = running_.find(job.id);
    const auto state = job.is_scrubbing          ? scrubbing_
                       : found != running_.end() ? std::optional(found->second)
                                                 : std::nullopt;
    own.push_back({std::move(job), state ? state->done : 0, state ? state->error : ""});
  }
  return own;
}

bool PartitionDeleter::is_own(const PartitionDeletion& job) const {
  return context_.directory.roster()->runner_of(job.id) == context_.self;
}

bool PartitionDeleter::awaits_scrub(const PartitionDeletion& job) const {
  return job.is_scrubbing && !job.scrubbed_by.contains(context_.self);
}

std::vector<std::string> PartitionDeleter::nodes_yet_to_scrub(const PartitionDeletion& job) const {
  std::vector<std::string> names;
  for (const auto roster = context_.directory.roster(); const auto& [id, node] : roster->nodes) {
    // A node that is down and drained is not expected back.
    if (!job.scrubbed_by.contains(id) && (!node.is_draining || roster->members.contains(id)))
      names.push_back(node.name);
  }
  return names;
}

void PartitionDeleter::follow() {
  const std::lock_guard lock(mutex_);
  if (is_stopped_) return;
  auto before = std::exchange(running_, {});
  for (const auto& job : PartitionDeletion::list(context_.directory)) {
    if (!scrubbing_ && (awaits_scrub(job) || is_scrubbed(job)))
      scrubbing_ = {runner_.add(scrubs_, [this](const std::stop_token& stop) { return scrub(stop); })};
    if (job.is_scrubbing || !is_own(job) || running_.insert(before.extract(job.id)).inserted) continue;
    const auto work = [this, job, reached = Sequence{0}](const std::stop_token& stop) mutable {
      return remove_documents(job, reached, stop);
    };
    running_[job.id] = {runner_.add(removals_, work, {{}, true})};
  }
  for (const auto& [id, ended] : before) runner_.cancel(ended.job);
}

JobRunner::Next PartitionDeleter::remove_documents(const PartitionDeletion& job, Sequence& reached,
                                                   const std::stop_token& stop) {
  const auto report = [&](std::uint64_t more, const std::string& error) {
    const std::lock_guard lock(mutex_);
    const auto own = running_.find(job.id);
    if (own == running_.end()) return;
    own->second.done += more;
    if (std::exchange(own->second.error, error) != error && !error.empty())
      spdlog::warn("cannot delete a partition of {} yet: {}", job.database, error);
  };
  try {
    context_.directory.await_observer();
    if (const auto database = catalog_.find(job.database); database && database->uuid() == job.uuid) {
      const auto shard = cluster::ShardSelection::of(routing_hash(job.partition.text()));
      // This entry follows every write that the primary took before it knew of the job.
      if (reached == 0) apply_and_wait(database->shared(), shard, cluster::WriteKind::mutations, {});
      for (; job.remove_some(*database, reached); report(kOwnEditsInBatch, "")) {
        if (stop.stop_requested()) return Clock::duration();
      }
      if (job.erases) {
        updates_.forget_partition(*database, job.partition);
        apply_and_wait(database->shared(), shard, cluster::WriteKind::mutations, {ForgetUsage{job.partition}});
      }
    }
    PartitionDeletion::change(context_.directory, job.id,
                              [](PartitionDeletion& saved) { return saved.is_scrubbing = saved.erases; });
    follow();
    return std::nullopt;
  } catch (const std::exception& error) {
    report(0, error.what());
    return kStepRetryDelay;
  }
}

JobRunner::Next PartitionDeleter::scrub(const std::stop_token& stop) {
  std::string error;
  try {
    context_.directory.await_observer();
    auto jobs = PartitionDeletion::list(context_.directory);
    for (const auto& job : jobs) {
      if (is_scrubbed(job)) PartitionDeletion::change(context_.directory, job.id, [](auto&) { return false; });
    }
    std::erase_if(jobs, [this](const PartitionDeletion& job) { return !awaits_scrub(job); });
    for (const auto& id : scrub_node(context_, catalog_, jobs, log_ends_, stop)) {
      log_ends_.erase(id);
      PartitionDeletion::change(context_.directory, id, [this](PartitionDeletion& saved) {
        saved.scrubbed_by.insert(context_.self);
        return !is_scrubbed(saved);
      });
    }
  } catch (const std::exception& thrown) {
    error = thrown.what();
  }
  // The lock is taken first, so that `follow` starts another scrub for any job that this list lacks.
  const std::lock_guard lock(mutex_);
  if (scrubbing_ && std::exchange(scrubbing_->error, error) != error && !error.empty() && !stop.stop_requested())
    spdlog::warn("cannot scrub the files of an erased partition yet: {}", error);
  const auto needs_work = [this](const PartitionDeletion& job) { return awaits_scrub(job) || is_scrubbed(job); };
  if (std::ranges::any_of(PartitionDeletion::list(context_.directory), needs_work)) return kStepRetryDelay;
  scrubbing_.reset();
  return std::nullopt;
}

}  // namespace sectional
