#include "server/routing/routing.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "cluster/directory/lease.hpp"
#include "config/settings.hpp"
#include "model/not_found.hpp"
#include "server/peers/messenger.hpp"
#include "server/replica/hosted_replica.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto kRetryTimeout = 3s;
constexpr auto kLongestDelay = 100ms;

std::span<const ShardEntry> selected(const DatabaseEntry& entry, const ShardSelection& selection) {
  if (selection.number) {
    const auto* shard = entry.find(*selection.number);
    return {shard, shard != nullptr ? 1U : 0U};
  }
  const auto last_hash = [](const ShardEntry& shard) { return shard.range.last; };
  const auto [first, last] = selection.range;
  const auto begin = std::ranges::lower_bound(entry.shards, first, {}, last_hash);
  const auto end = std::ranges::lower_bound(entry.shards, last, {}, last_hash);
  if (end == entry.shards.end() ||
      (first != last && HashRange{begin->range.first, end->range.last} != selection.range)) {
    return {};
  }
  return {begin, end + 1};
}

std::uint64_t new_session_id() {
  static std::atomic<std::uint64_t> last = ByteReader(random_bytes(8)).fixed64() >> 1;
  return ++last;
}

/// Ends a read session. A session keeps old data alive, so the request is repeated until its node answers or leaves.
void end_session(const Context& context, NodeId node, std::uint64_t id) {
  context.messenger.send(node, std::make_shared<Request>(EndSession{id}), context.time.now() + kRetryTimeout,
                         [&context, node, id](const Reply& reply) {
                           if (reply.is_answered()) return;
                           if (!context.lease.is_valid() || !context.directory.roster()->members.contains(node)) return;
                           context.messenger.after(kRetryTimeout,
                                                   [&context, node, id] { end_session(context, node, id); });
                         });
}

/// Why a read should be retried, or nothing if it was answered. Rethrows the node's `Error` or `IndexBehind`.
std::optional<Refusal> reason_to_retry(const Reply& reply) {
  if (const auto* error = std::get_if<Error>(&reply.outcome)) throw *error;
  if (const auto* behind = std::get_if<IndexBehind>(&reply.outcome)) throw *behind;
  if (const auto* refusal = std::get_if<Refusal>(&reply.outcome)) return *refusal;
  if (std::holds_alternative<Lost>(reply.outcome)) return Refusal{"Its node does not answer.", true};
  return std::nullopt;
}

}  // namespace

const ShardEntry* shard_with(const DatabaseEntry& entry, std::uint32_t hash) {
  const auto found =
      std::ranges::lower_bound(entry.shards, hash, {}, [](const auto& shard) { return shard.range.last; });
  return found == entry.shards.end() ? nullptr : &*found;
}

std::vector<NodeShards> parts_of(const SharedDatabase& database, const ShardSelection& selection) {
  const auto routes = database.routes();
  if (database.is_deleted) throw no_such_database();
  const auto shards = selected(routes->entry, selection);
  if (shards.empty())
    throw Error::unavailable("The shards of " + database.name + " have changed. Try again.")
        .because(ErrorCause::source_lost);
  std::vector<NodeShards> parts;
  for (const auto& shard : shards) {
    auto part = std::ranges::find(parts, shard.config.primary.node, &NodeShards::node);
    if (part == parts.end()) part = parts.insert(part, {shard.config.primary.node});
    part->numbers.push_back(shard.number);
    part->ranges.push_back(shard.range);
  }
  return parts;
}

std::shared_ptr<ReplicaData> local_data(const std::shared_ptr<SharedDatabase>& database,
                                        const ShardSelection& selection, Budget& budget) {
  auto* snapshot = budget.snapshot();
  const auto visits = snapshot != nullptr && database->partitioned ? RemoteSnapshot::of(database, budget) : nullptr;
  if (const auto* visit = visits ? visits->visit_of(selection) : nullptr) {
    const auto* data = std::get_if<std::shared_ptr<ReplicaData>>(&visit->place);
    return data != nullptr ? *data : nullptr;
  }
  const auto routes = database->routes();
  const auto shards = selected(routes->entry, selection);
  const auto replica = shards.size() == 1 ? routes->replicas.find(shards.front().number) : routes->replicas.end();
  if (replica == routes->replicas.end() || !replica->second->serves()) return nullptr;
  if (snapshot != nullptr) {
    take_snapshot(database->context.engine, *snapshot);
    if (snapshot->since < routes->since || !replica->second->serves(snapshot->since)) return nullptr;
  }
  auto data = replica->second->data();
  if (visits) visits->record_visit({data->range(), data});
  return data;
}

Clock::duration RetryPolicy::next_delay(const SharedDatabase& database, HashRange range, const Refusal& refusal) {
  database.context.lease.require();
  const auto now = database.context.time.now();
  if (!since_) give_up_ = since_.emplace(now) + kRetryTimeout;
  // A node that has died keeps its shards until its lease has run out, and only then does the usual time start.
  if (refusal.is_unreachable) {
    give_up_ =
        std::max(give_up_, std::min(now, *since_ + std::chrono::seconds(database.context.settings.lease_s() + 1)) +
                               kRetryTimeout);
  }
  if (now >= give_up_) {
    throw Error::unavailable("The shard " + range.text() + " of " + database.name + " is not available. " +
                             refusal.reason);
  }
  return std::exchange(delay_, std::min<Clock::duration>(2 * delay_, kLongestDelay));
}

std::shared_ptr<RemoteSnapshot> RemoteSnapshot::of(const std::shared_ptr<SharedDatabase>& database, Budget& budget) {
  auto* snapshot = budget.snapshot();
  if (snapshot == nullptr) return std::make_shared<RemoteSnapshot>(database, true);
  if (!snapshot->remote) snapshot->remote = std::make_shared<RemoteSnapshot>(database, true);
  return std::static_pointer_cast<RemoteSnapshot>(snapshot->remote);
}

RemoteSnapshot::RemoteSnapshot(std::shared_ptr<SharedDatabase> database, bool stays_open)
    : database_(std::move(database)), session_(stays_open ? new_session_id() : 0) {}

RemoteSnapshot::~RemoteSnapshot() {
  for (const auto& [session, is_sure] : held_) end_session(database_->context, session.first, session.second);
}

void RemoteSnapshot::record_visit(Visit visit) {
  forget(visit.range);
  visits_.emplace(visit.range.last, std::move(visit));
}

bool RemoteSnapshot::forget(HashRange range) {
  const auto before = visits_.size();
  for (auto at = visits_.lower_bound(range.first); at != visits_.end() && at->second.range.overlaps(range);) {
    at = visits_.erase(at);
  }
  return visits_.size() < before;
}

const RemoteSnapshot::Visit* RemoteSnapshot::visit_of(const ShardSelection& selection) const {
  const auto hash = selection.range.first;
  if (selection.number || hash != selection.range.last) return nullptr;
  const auto found = visits_.lower_bound(hash);
  return found != visits_.end() && found->second.range.contains(hash) ? &found->second : nullptr;
}

std::vector<NodeShards> RemoteSnapshot::parts_for(const ShardSelection& selection) const {
  const auto* visit = visit_of(selection);
  if (const auto* part = visit != nullptr ? std::get_if<NodeShards>(&visit->place) : nullptr) return {*part};
  auto parts = parts_of(*database_, selection);
  for (auto& part : parts) part.session = session_;
  return parts;
}

std::vector<Reply> RemoteSnapshot::send(const std::vector<NodeShards>& parts,
                                        const std::shared_ptr<const read::Any>& operation, Budget& budget) {
  budget.require_blocking();
  budget.check();
  const auto& context = database_->context;
  std::optional<std::uint64_t> milliseconds;
  if (budget.deadline() != Deadline::max())
    milliseconds = std::max<Clock::rep>((budget.deadline() - context.time.now()) / 1ms, 0);
  const bool is_needed = session_ != 0 && budget.snapshot() != nullptr && budget.snapshot()->is_needed;
  const auto ticket = context.messenger.new_ticket();
  std::vector<std::pair<NodeId, Request>> requests;
  for (const auto& part : parts) {
    const SessionUse use{ticket.sender, part.session, part.session != 0 && held_[{part.node, part.session}], is_needed};
    requests.emplace_back(part.node, Read{database_->names(part.numbers), use, milliseconds, operation, ticket});
  }
  std::vector<Reply> replies;
  try {
    replies = context.messenger.ask(std::move(requests), budget);
  } catch (const Error&) {
    for (const auto& part : parts) context.messenger.tell(part.node, Cancel{ticket});
    throw;
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!replies[i].is_answered()) continue;
    if (replies[i].has_batches) database_->has_batches = true;
    const std::pair session(parts[i].node, parts[i].session);
    replies[i].holds_session ? void(held_[session] = true) : void(held_.erase(session));
  }
  return replies;
}

// A retry needs a new session, since a primary that has just taken over cannot be read at an earlier snapshot.
void RemoteSnapshot::start_anew(const ShardSelection& selection, const Budget& budget) {
  if (forget(selection.range) && database_->has_batches) {
    throw Error::unavailable("A shard changed its primary while this read was under way.")
        .because(ErrorCause::source_lost);
  }
  const bool is_needed = budget.snapshot() != nullptr && budget.snapshot()->is_needed;
  if (session_ != 0 && !is_needed) session_ = new_session_id();
}

std::vector<NodeAnswer> RemoteSnapshot::ask(const ShardSelection& selection, read::Any operation, Budget& budget) {
  const auto shared = std::make_shared<const read::Any>(std::move(operation));
  for (RetryPolicy retry;;) {
    const auto sent_at = database_->context.time.now();
    auto parts = parts_for(selection);
    auto replies = send(parts, shared, budget);
    std::vector<NodeAnswer> answers;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (const auto reason = reason_to_retry(replies[i])) {
        const auto delay = retry.next_delay(*database_, parts[i].ranges.front(), *reason);
        std::this_thread::sleep_for(delay);
        // A timeout limits a read's work, and a failover takes longer than a partition's query may.
        if (budget.deadline() != Deadline::max())
          budget.set_deadline(budget.deadline() + (database_->context.time.now() - sent_at));
        start_anew(selection, budget);
        break;
      }
      answers.push_back({std::move(parts[i]), std::get<Answer>(std::move(replies[i].outcome))});
    }
    if (answers.size() < parts.size()) continue;
    for (const auto& [part, answer] : answers) {
      if (!database_->partitioned || part.session == 0) continue;
      for (std::size_t n = 0; n < part.ranges.size(); ++n) {
        record_visit({part.ranges[n], NodeShards{part.node, {part.numbers[n]}, {part.ranges[n]}, part.session}});
      }
    }
    return answers;
  }
}

Answer RemoteSnapshot::ask_node(const NodeShards& part, read::Any operation, Budget& budget) {
  auto replies = send({part}, std::make_shared<const read::Any>(std::move(operation)), budget);
  if (const auto reason = reason_to_retry(replies.front())) {
    budget.check();
    throw Error::unavailable("A shard of " + database_->name + " could not be read to its end. " + reason->reason)
        .because(ErrorCause::source_lost);
  }
  return std::get<Answer>(std::move(replies.front().outcome));
}

}  // namespace sectional::cluster
