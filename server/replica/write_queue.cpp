#include "server/replica/write_queue.hpp"

#include <algorithm>

#include "server/peers/envelope.hpp"
#include "server/replica/kept_answers.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

/// The limits on waiting writes, for one shard and for the whole node.
constexpr std::size_t kMostQueuedBytes = 128 << 20;
constexpr std::size_t kMostQueuedBytesInAll = 512 << 20;
constexpr std::size_t kMostEntryBytes = 4 << 20;
constexpr auto kLongestWait = 10s;
/// A large entry gets extra time, at about 2 MB a second.
constexpr auto kWaitForByte = 500ns;

bool needs_applied_state(const Write& write) {
  const auto is_plain = [](const Mutation& mutation) {
    return std::holds_alternative<UploadChunk>(mutation) || std::holds_alternative<CountUsage>(mutation);
  };
  const auto sweeps = [](const Edit& edit) { return edit.mode == EditMode::purge || edit.mode == EditMode::erasure; };
  return write.kind == WriteKind::fill || !std::ranges::all_of(write.changes, is_plain) ||
         std::ranges::any_of(write.request.edits, sweeps);
}

}  // namespace

Error WriteQueue::unknown_outcome() {
  return Error::unavailable("The write was not confirmed by the shard's copies. It may or may not take effect.")
      .because(ErrorCause::outcome_unknown);
}

void WriteQueue::add(std::shared_ptr<Write> write, OnReply on_reply) {
  Job job{std::move(write), std::move(on_reply), time_.now()};
  const auto& request = job.write->request;
  if (job.write->kind == WriteKind::drain) return drains_.push_back(std::move(job));
  if ((waiting_bytes_ >= kMostQueuedBytes || queued_bytes_ >= kMostQueuedBytesInAll) && !request.edits.empty())
    return job.reply({Error::overloaded()});
  if (request.atomicity == Atomicity::all_or_nothing && request.edits.size() > sequencer_.max_consecutive()) {
    return job.reply({Error::too_large("In a cluster, an atomic batch has at most " +
                                       std::to_string(sequencer_.max_consecutive()) + " documents.")});
  }
  if (job.write->id.number != 0 && !ids_.insert(job.write->id).second)
    return job.reply({Refusal{"It is still committing the first try."}});
  job.is_exclusive = needs_applied_state(*job.write);
  job.bytes = bytes_of(request);
  for (const auto& mutation : job.write->changes) job.bytes += bytes_of(mutation);
  waiting_bytes_ += job.bytes;
  queued_bytes_ += job.bytes;
  waiting_.push_back(std::move(job));
}

void WriteQueue::move_first_to(std::list<Job>& jobs) {
  waiting_bytes_ -= waiting_.front().bytes;
  queued_bytes_ -= waiting_.front().bytes;
  jobs.splice(jobs.end(), waiting_, waiting_.begin());
}

void WriteQueue::refuse_first(const Reply& reply) {
  std::list<Job> refused;
  move_first_to(refused);
  ids_.erase(refused.front().write->id);
  refused.front().reply(reply);
}

bool WriteQueue::can_start() const {
  if (waiting_.empty() || in_flight_.empty()) return !waiting_.empty();
  return !waiting_.front().is_exclusive && std::ranges::none_of(in_flight_.back().jobs, &Job::is_exclusive);
}

std::optional<Reply> WriteQueue::reply_to_repeat(const Write& write, const Basis& basis) const {
  if (write.id.number == 0) return std::nullopt;
  try {
    if (const auto answer = receipts_.answer_to(write.id)) return Reply{Answer(decode_answer(*answer))};
  } catch (const Error&) {
    return Reply{unknown_outcome()};
  }
  const bool may_lack_receipt = write.in_doubt_since && *write.in_doubt_since < basis.has_receipts_since;
  return may_lack_receipt || receipts_.may_have_forgotten(write.id) ? std::optional(Reply{unknown_outcome()})
                                                                    : std::nullopt;
}

WriteQueue::Group WriteQueue::take_group(const Basis& basis) {
  const bool has_room = basis.store.engine().accepts_documents();
  Group group;
  for (std::size_t bytes = 0; can_start() && bytes < kMostEntryBytes;) {
    const auto& next = waiting_.front();
    if (const auto reply = reply_to_repeat(*next.write, basis)) {
      refuse_first(*reply);
      continue;
    }
    const auto& first = group.jobs.empty() ? next : group.jobs.front();
    // On a full disk, deletions must not fail with the writes beside them.
    if (next.fills() != first.fills() || (!has_room && next.only_erases() != first.only_erases())) break;
    bytes += next.bytes;
    move_first_to(group.jobs);
  }
  return group;
}

std::optional<PreparedEntry> WriteQueue::start(const Basis& basis) {
  auto group = take_group(basis);
  if (group.jobs.empty()) return std::nullopt;
  commit_time_ = std::max({commit_time_, basis.commit_time, time_.wall().time_since_epoch().count()});
  std::optional<PreparedEntry> entry;
  try {
    entry = prepare_around_damage(group, basis);
  } catch (const std::exception& thrown) {
    basis.counters.clear();
    answer(std::move(group), as_error(thrown));
    return std::nullopt;
  }
  if (entry) {
    in_flight_.push_back(std::move(group));
  } else if (in_flight_.empty()) {
    answer(std::move(group), std::nullopt);
  } else {
    // Their results, such as a conflict, hold only if the entries that they were checked against commit.
    in_flight_.back().jobs.splice(in_flight_.back().jobs.end(), group.jobs);
  }
  return entry;
}

std::optional<PreparedEntry> WriteQueue::prepare_around_damage(Group& group, const Basis& basis) {
  try {
    return prepare(group, basis);
  } catch (const std::exception&) {
    basis.counters.clear();
    sequencer_.finish(std::exchange(group.first_drawn, 0));
    for (auto& job : group.jobs)
      job.damage = find_damage(basis.store, job.write->request, job.write->changes, *basis.policies);
    return prepare(group, basis);
  }
}

std::optional<PreparedEntry> WriteQueue::prepare(Group& group, const Basis& basis) {
  const bool erases = std::ranges::all_of(group.jobs, &Job::only_erases);
  const auto kind = group.jobs.front().fills() ? PayloadKind::partial
                    : erases                   ? PayloadKind::erasure
                                               : PayloadKind::ordinary;
  auto payload = basis.is_logged ? begin_payload(kind, commit_time_, basis.backed_up) : "";
  bool has_mutations = false;
  const std::function<void(const Mutation&)> record = [&](const Mutation& mutation) {
    if (basis.is_logged) add_to_payload(payload, mutation);
    has_mutations = true;
  };

  auto batch = std::make_unique<Batch>(basis.store.engine());
  batch->allow(erases ? ReserveShare::all : basis.share);
  ShardWriter writer(basis.store, *batch, &basis.counters, basis.earlier);
  writer.set_time(wall_time(commit_time_));
  for (auto& job : group.jobs) {
    if (job.damage.whole_write_error) continue;
    const auto& write = *job.write;
    has_mutations = has_mutations || write.kind != WriteKind::edits;
    for (const auto& mutation : write.changes) {
      // Anyone who may read can ask for any key, so only the partitions that exist have their usage stored.
      const auto* count = std::get_if<CountUsage>(&mutation);
      if (count != nullptr && !count->is_total && !writer.has_partition(count->owner)) continue;
      record(mutation);
      writer.apply(mutation);
    }
    const auto draw = [&](std::uint64_t count) { return sequencer_.draw(group.first_drawn, count, write.after); };
    const CommitContext context{draw, record, *basis.policies, basis.unique_keys};
    job.answer = write.request.idempotency ? check_request_once(writer, write.request, context)
                                           : check_request(writer, write.request, job.damage.documents, context);
  }
  if (!has_mutations) return std::nullopt;

  auto effects = EntryEffects::finish(writer, kind, commit_time_);
  effects.first_drawn = group.first_drawn;
  for (const auto& job : group.jobs) {
    if (job.write->id.number == 0 || job.damage.whole_write_error) continue;
    effects.receipts.push_back({job.write->id, job.write->settled_below, encode_answer(job.answer)});
  }
  if (basis.is_logged) add_to_payload(payload, effects.receipts);
  return PreparedEntry{std::move(batch),
                       basis.is_logged ? std::make_shared<const std::string>(std::move(payload)) : nullptr,
                       std::move(effects)};
}

void WriteQueue::answer(Group group, const std::optional<Error>& error) {
  sequencer_.finish(group.first_drawn);
  for (auto& job : group.jobs) {
    ids_.erase(job.write->id);
    const auto& failure = job.damage.whole_write_error ? job.damage.whole_write_error : error;
    job.reply(failure ? Reply{*failure} : Reply{Answer(std::move(job.answer))});
  }
}

void WriteQueue::finish(const std::optional<Error>& error) {
  auto group = std::move(in_flight_.front());
  in_flight_.pop_front();
  answer(std::move(group), error);
}

void WriteQueue::answer_drains() {
  if (!drains_.empty() && in_flight_.empty()) answer({std::exchange(drains_, {})}, std::nullopt);
}

void WriteQueue::reject(const Reply& reply) {
  while (!waiting_.empty()) refuse_first(reply);
  for (auto& job : std::exchange(drains_, {})) job.reply(reply);
}

void WriteQueue::refuse_all_but_erasures(const Error& error) {
  for (auto left = waiting_.size(); left > 0; --left) {
    waiting_.front().only_erases() ? waiting_.splice(waiting_.end(), waiting_, waiting_.begin())
                                   : refuse_first({error});
  }
}

void WriteQueue::expire() {
  auto oldest = time_.now() - kLongestWait;
  for (auto& group : in_flight_) {
    for (const auto& job : group.jobs) oldest -= kWaitForByte * static_cast<Clock::rep>(job.bytes);
    for (auto& job : group.jobs) {
      if (job.since < oldest) job.reply({unknown_outcome()});
    }
  }
  while (!waiting_.empty() && waiting_.front().since < oldest) refuse_first({Error::overloaded()});
}

}  // namespace sectional::cluster
