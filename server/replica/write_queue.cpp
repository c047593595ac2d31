#include "server/replica/write_queue.hpp"

#include <algorithm>

#include "server/replica/replica_workers.hpp"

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

}  // namespace

Error WriteQueue::unknown_outcome() {
  return Error::unavailable("The write was not confirmed by the shard's copies. It may or may not take effect.");
}

void WriteQueue::add(std::shared_ptr<Write> write, OnReply on_reply) {
  Job job{std::move(write), std::move(on_reply)};
  const auto& request = job.write->request;
  if (job.write->kind == WriteKind::drain) return drains_.push_back(std::move(job));
  auto& in_all = database_.context.workers.queued_bytes();
  if ((waiting_bytes_ >= kMostQueuedBytes || in_all >= kMostQueuedBytesInAll) && !request.edits.empty())
    return job.reply({Error::overloaded()});
  if (request.atomicity == Atomicity::all_or_nothing && request.edits.size() > SharedSequencer::kMaxConsecutive) {
    return job.reply({Error::too_large("In a cluster, an atomic batch has at most " +
                                       std::to_string(SharedSequencer::kMaxConsecutive) + " documents.")});
  }
  job.bytes = bytes_of(request);
  for (const auto& mutation : job.write->changes) job.bytes += bytes_of(mutation);
  waiting_bytes_ += job.bytes;
  in_all += job.bytes;
  waiting_.push_back(std::move(job));
}

WriteQueue::Job WriteQueue::take_first() {
  auto job = std::move(waiting_.front());
  waiting_.pop_front();
  waiting_bytes_ -= job.bytes;
  database_.context.workers.queued_bytes() -= job.bytes;
  return job;
}

Payload WriteQueue::start(ReplicaData& data) {
  const auto fills = [](const Job& job) { return job.write->kind == WriteKind::fill; };
  for (std::size_t bytes = 0; !waiting_.empty() && bytes < kMostEntryBytes;) {
    if (!started_.empty() && fills(started_.front()) != fills(waiting_.front())) break;
    bytes += started_.emplace_back(take_first()).bytes;
  }
  if (started_.empty()) return nullptr;
  try {
    auto payload = check_around_damage(data);
    is_in_flight_ = payload != nullptr;
    if (!payload) finish(std::nullopt);
    return payload;
  } catch (const std::exception& thrown) {
    finish(as_error(thrown));
    return nullptr;
  }
}

Payload WriteQueue::check_around_damage(ReplicaData& data) {
  try {
    return make_payload(data);
  } catch (const std::exception&) {
    for (auto& job : started_) job.damage = find_damage(data.store(), job.write->request, job.write->changes);
    return make_payload(data);
  }
}

Payload WriteQueue::make_payload(ReplicaData& data) {
  const bool fills = started_.front().write->kind == WriteKind::fill;
  const bool erases = std::ranges::all_of(started_, &Job::only_erases);
  auto payload = begin_payload(fills ? PayloadKind::partial : erases ? PayloadKind::erasure : PayloadKind::ordinary);
  bool has_mutations = false;
  const auto record = [&](const Mutation& mutation) {
    add_to_payload(payload, mutation);
    has_mutations = true;
  };
  // The batch is thrown away. What cannot be applied fails here, before any replica has it in its log.
  Batch scratch(database_.context.engine);
  ShardWriter writer(data.store(), scratch);
  for (auto& job : started_) {
    if (job.damage.whole_write_error) continue;
    auto& write = *job.write;
    has_mutations = has_mutations || write.kind != WriteKind::edits;
    for (const auto& mutation : write.changes) {
      record(mutation);
      if (!fills) writer.apply(mutation);
    }
    const auto draw = [&](std::uint64_t count) {
      const auto first = database_.sequencer.draw(first_drawn_, count, write.after);
      job.answer.last = first + count - 1;
      return first;
    };
    job.answer.results = check_request(writer, write.request, job.damage.documents, draw, record);
  }
  writer.finish();
  if (data.has_batches()) database_.has_batches = true;
  return has_mutations ? std::make_shared<const std::string>(std::move(payload)) : nullptr;
}

void WriteQueue::finish(const std::optional<Error>& error) {
  database_.sequencer.finish(std::exchange(first_drawn_, 0));
  is_in_flight_ = false;
  for (auto& job : std::exchange(started_, {})) {
    const auto& failure = job.damage.whole_write_error ? job.damage.whole_write_error : error;
    job.reply(failure ? Reply{*failure} : Reply{Answer(std::move(job.answer))});
  }
}

void WriteQueue::answer_drains() {
  for (auto& job : std::exchange(drains_, {})) job.reply({Answer(std::move(job.answer))});
}

void WriteQueue::reject(const Reply& reply) {
  while (!waiting_.empty()) take_first().reply(reply);
  for (auto& job : std::exchange(drains_, {})) job.reply(reply);
}

void WriteQueue::refuse_all_but_erasures(const Error& error) {
  for (auto left = waiting_.size(); left > 0; --left) {
    if (waiting_.front().only_erases()) {
      waiting_.push_back(std::move(waiting_.front()));
      waiting_.pop_front();
    } else {
      take_first().reply({error});
    }
  }
}

void WriteQueue::expire() {
  std::size_t bytes = 0;
  for (const auto& job : started_) bytes += job.bytes;
  const auto is_overdue = [since = Clock::now() - kLongestWait - kWaitForByte * static_cast<Clock::rep>(bytes)](
                              const Job& job) { return job.since < since; };
  for (auto& job : started_) {
    if (is_overdue(job)) job.reply({unknown_outcome()});
  }
  while (!waiting_.empty() && is_overdue(waiting_.front())) take_first().reply({Error::overloaded()});
}

}  // namespace sectional::cluster
