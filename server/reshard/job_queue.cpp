#include "server/reshard/job_queue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "cluster/directory/directory.hpp"
#include "cluster/directory/paged_etcd.hpp"
#include "config/settings.hpp"
#include "server/catalog/catalog.hpp"
#include "server/peers/context.hpp"
#include "server/peers/messenger.hpp"

namespace sectional {
namespace {

/// Followed by a job's id.
const std::string kJobKeys = cluster::key::kJobs + "reshard/job/";
/// This key exists while all jobs are stopped. Its value is the reason.
const std::string kStoppedKey = cluster::key::kJobs + "reshard/stopped";
/// Only its revision counts.
const std::string kDueKey = cluster::key::kJobs + "reshard/due";

constexpr std::ptrdiff_t kMostOpenJobs = 2000;
constexpr std::ptrdiff_t kMostEndedJobs = 2000;
constexpr std::string_view kJobIdPrefix = "001-";
constexpr std::size_t kIdTimeDigits = 16;

/// Ids sort by age, even if the nodes' clocks differ.
std::string id_after(const std::vector<ReshardJob>& jobs, const TimeSource& time) {
  const auto last =
      jobs.empty() ? 0 : std::stoull(jobs.back().id.substr(kJobIdPrefix.size(), kIdTimeDigits), nullptr, 16);
  const std::chrono::nanoseconds now = time.wall().time_since_epoch();
  return fmt::format("{}{:016x}{}", kJobIdPrefix, std::max<std::uint64_t>(last + 1, now.count()),
                     to_hex(random_bytes(8)));
}

void check_room(const std::vector<ReshardJob>& jobs, const Database& database, const std::vector<HashRange>& sources) {
  if (std::ranges::count(jobs, false, &ReshardJob::has_ended) + std::ssize(sources) > kMostOpenJobs) {
    throw Error(ErrorKind::conflict, "max_jobs_exceeded", "Too many resharding jobs are waiting.");
  }
  for (const auto& other : jobs) {
    if (other.has_ended() || other.uuid != database.uuid()) continue;
    if (std::ranges::none_of(sources, [&](HashRange source) { return source.overlaps(other.source); })) continue;
    throw Error(ErrorKind::conflict, "conflict", "The job " + other.id + " already changes these shards.");
  }
}

void forget_oldest(const std::vector<ReshardJob>& jobs, std::vector<cluster::Put>& puts) {
  auto ended = std::ranges::count_if(jobs, &ReshardJob::has_ended);
  for (const auto& job : jobs) {
    if (job.has_ended() && ended-- >= kMostEndedJobs) puts.push_back({kJobKeys + job.id});
  }
}

}  // namespace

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

std::vector<ReshardJob> ReshardQueue::resize(const Database& database, std::uint64_t count) {
  check_shard_count(count, database.settings());
  return add(database, static_cast<std::uint32_t>(count), [] { return std::vector{HashRange::all()}; });
}

std::vector<ReshardJob> ReshardQueue::split(const Database& database, std::optional<HashRange> range) {
  return add(database, 0, [&] {
    std::vector<HashRange> ranges;
    for (const auto layout = database.layout(); const auto& place : layout->places) ranges.push_back(place.range);
    if (range) ranges = {*range};
    check_split(database, ranges);
    return ranges;
  });
}

std::vector<ReshardJob> ReshardQueue::add(const Database& database, std::uint32_t count,
                                          const std::function<std::vector<HashRange>()>& sources) {
  auto& directory = context_.directory;
  // A commit brings this node up to date.
  directory.try_commit({{kDueKey, ""}});
  for (;;) {
    std::vector<cluster::Put> puts{{kDueKey, "", due_revision()}};
    auto all = jobs();
    const auto ranges = sources();
    check_room(all, database, ranges);
    const auto roster = directory.roster();
    const auto runner = roster->name_of(roster->runner_of(database.uuid()).value_or(context_.self));
    for (const auto source : ranges) {
      auto& job = all.emplace_back(ReshardJob{id_after(all, context_.time), database.name(), database.uuid(),
                                              database.created(), source, count, runner});
      job.enter(ReshardState::waiting, context_.time);
      puts.push_back({kJobKeys + job.id, job.saved()});
    }
    forget_oldest(all, puts);
    // Only the first can fail, if another node has added jobs meanwhile.
    const auto commit = [&](const std::vector<cluster::Put>& some) { return directory.try_commit(some); };
    if (!std::ranges::all_of(cluster::into_transactions(std::move(puts)), commit)) continue;
    announce();
    return {all.end() - std::ssize(ranges), all.end()};
  }
}

void ReshardQueue::announce() {
  context_.directory.try_commit({{kDueKey, ""}});
  on_due_();
  context_.messenger.barrier();
}

void ReshardQueue::set_running(const std::string& id, const Switch& position) {
  const bool exists = change(id, [&](ReshardJob& job) {
    if (job.has_ended() || position.running == (job.state != ReshardState::stopped)) return false;
    job.enter(position.running ? ReshardState::waiting : ReshardState::stopped, context_.time, position.reason);
    return true;
  });
  if (!exists) throw Error::not_found("missing");
  announce();
}

void ReshardQueue::remove(const std::string& id) {
  if (!find(id)) throw Error::not_found("missing");
  context_.directory.try_commit({{kJobKeys + id}});
  context_.messenger.barrier();
}

void ReshardQueue::set_main_switch(const Switch& position) {
  context_.directory.try_commit(
      {{kStoppedKey, position.running ? std::nullopt : std::optional(json_string(position.reason))}});
  const auto interrupt = [&](ReshardJob& job) {
    if (position.running || job.state != ReshardState::running) return false;
    job.enter(ReshardState::waiting, context_.time, position.reason);
    return true;
  };
  for (const auto& job : jobs()) change(job.id, interrupt);
  announce();
}

std::vector<ReshardJob> ReshardQueue::jobs() const {
  std::vector<ReshardJob> all;
  for (const auto& [key, stored] : context_.directory.list(kJobKeys))
    all.push_back(ReshardJob::load(key.substr(kJobKeys.size()), stored.value));
  return all;
}

std::optional<ReshardJob> ReshardQueue::find(const std::string& id) const {
  const auto stored = context_.directory.find(kJobKeys + id);
  return stored.version > 0 ? std::optional(ReshardJob::load(id, stored.value)) : std::nullopt;
}

ReshardQueue::Switch ReshardQueue::main_switch() const {
  const auto stored = context_.directory.find(kStoppedKey);
  return stored.version > 0 ? Switch{false, JsonView(stored.value).as_string()} : Switch{};
}

cluster::EtcdRevision ReshardQueue::due_revision() const {
  return context_.directory.find(kDueKey).revision;
}

bool ReshardQueue::change(const std::string& id, const Change& edit) {
  bool exists = false;
  context_.directory.update(kJobKeys + id, [&](std::optional<std::string>& value) {
    exists = value.has_value();
    if (!value) return false;
    auto job = ReshardJob::load(id, *value);
    const bool has_changed = edit(job);
    value = job.saved();
    return has_changed;
  });
  return exists;
}

std::optional<cluster::Put> ReshardQueue::as_put(const std::string& id, const Change& edit) const {
  const auto stored = context_.directory.find(kJobKeys + id);
  if (stored.version == 0) return std::nullopt;
  auto job = ReshardJob::load(id, stored.value);
  return edit(job) ? std::optional(cluster::Put{kJobKeys + id, job.saved(), stored.revision}) : std::nullopt;
}

}  // namespace sectional
