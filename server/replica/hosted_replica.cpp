#include "server/replica/hosted_replica.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "cluster/directory/lease.hpp"
#include "config/settings.hpp"
#include "model/not_found.hpp"
#include "server/peers/commit_notifier.hpp"
#include "server/peers/controller_inbox.hpp"
#include "server/peers/messenger.hpp"
#include "server/replica/replica_workers.hpp"

namespace sectional::cluster {
namespace {

/// A follower that was in sync a moment ago can then still catch up from the log.
constexpr std::size_t kLeastEntriesKept = 2;
constexpr std::size_t kMostDeferredBytes = 64 << 10;

}  // namespace

HostedReplica::HostedReplica(std::shared_ptr<SharedDatabase> database, const ReplicaRecord& record, HashRange range,
                             bool is_new, bool is_verified)
    : database_(std::move(database)),
      number_(static_cast<ShardNumber>(record.number)),
      since_(record.since),
      worker_(context_.workers.worker_of(record.id)),
      data_(std::make_shared<ReplicaData>(database_, record.id, range, is_new)),
      is_verified_(is_verified),
      disk_(context_, record, data_, is_new, *this),
      writes_(database_->sequencer, context_.receipts, context_.time, context_.workers.queued_bytes()) {
  if (is_new) has_receipts_since_ = 0;
  if (data_->has_batches()) database_->has_batches = true;
}

template <class Action>
void HostedReplica::post(Action action) {
  worker_.post(shared_from_this(), std::move(action));
}

std::shared_ptr<ReplicaData> HostedReplica::data() const {
  const std::lock_guard lock(data_mutex_);
  return data_;
}

bool HostedReplica::serves(Clock::time_point from) const {
  const auto session = serving_session_.load();
  return serving_since_.load() <= from && context_.lease.holds(session);
}

void HostedReplica::update_serving_state() {
  if (replica_) is_verified_ = replica_->is_verified();
  const auto epoch = replica_ && replica_->is_serving() ? replica_->config().epoch : 0;
  if (std::exchange(served_epoch_, epoch) == epoch) return;
  if (unique_keys_) unique_keys_->forget();
  serving_since_ = epoch == 0 ? Clock::time_point::max() : now();
  if (epoch == 0) return;
  serving_session_ = replica_->config().primary.session;
  // The previous primary may have died before it announced its last commits.
  if (epoch > 1) announce({}, true);
}

void HostedReplica::assign(Assignment assignment) {
  if (std::exchange(is_assigned_, true) || assignment.config.replicas.size() > 1) {
    return post([this, assignment = std::move(assignment)] { adopt(assignment); });
  }
  // No other thread knows this replica yet, and it has no peer to hear from. So it can start without waking the worker.
  adopt(assignment);
  update_serving_state();
  if (has_work() || needs_ticks()) wake();
}

void HostedReplica::adopt(const Assignment& assignment) {
  if (is_closed_) return;
  roster_ = context_.directory.roster();
  const auto& config = assignment.config;
  // The node's enrolment comes after its start, and the change that has a replica in sync after its snapshot.
  const auto is_in_sync = [this](const ShardConfig& in) { return in.replica_on(context_.self)->in_sync; };
  const bool is_past_gap = has_installed_ ? is_in_sync(config) && !is_in_sync(assignment_.config)
                                          : roster_->has({context_.self, assignment.session});
  if (!has_receipts_since_ && is_past_gap) has_receipts_since_ = context_.directory.find(key::kChanged).revision;
  assignment_ = assignment;
  const bool are_all_in_sync = config.in_sync_count() == config.replicas.size();
  disk_.retain({assignment.keeps_whole_log ? UINT64_MAX
                : are_all_in_sync          ? 0
                                           : context_.settings.max_log_bytes(),
                config.replicas.size() > 1 ? kLeastEntriesKept : 0});
  if (!replica_) {
    const auto& log = disk_.log();
    replica_.emplace(static_cast<ReplicaHost&>(*this), Member{context_.self, assignment.session}, config,
                     log.applied().id, std::vector(log.unapplied().begin(), log.unapplied().end()), is_verified_);
  }
  apply_deferred();
  replica_->on_config(config);
  replica_->on_session(assignment.session);
}

void HostedReplica::submit(std::shared_ptr<Write> write, OnReply on_reply) {
  if (is_closed_) return on_reply({not_serving()});
  post([this, write = std::move(write), on_reply = std::move(on_reply)]() mutable {
    writes_.add(std::move(write), std::move(on_reply));
  });
}

void HostedReplica::receive(Message message) {
  post([this, message = std::move(message)]() mutable {
    if (!replica_ || message.to != replica_->id()) return;
    std::holds_alternative<Snapshot>(message.body) ? take_offer(std::move(message))
                                                   : replica_->on_message(std::move(message));
  });
}

void HostedReplica::wake() {
  post([] {});
}

void HostedReplica::note_backed_up(Position position) {
  post([this, position] {
    if (!is_closed_) disk_.set_backed_up(position);
  });
}

void HostedReplica::close(bool erases) {
  is_closed_ = true;
  serving_session_ = Session{};
  post([this, erases] {
    replica_.reset();
    const auto error = database_->is_deleted ? no_such_database() : WriteQueue::unknown_outcome();
    while (is_writing()) writes_.finish(error);
    drop_prepared();
    unique_keys_ = nullptr;
    if (erases) discard_snapshot();
    disk_.close(erases);
  });
}

// An offer is a `Snapshot` message, which names the last entry that the primary has trimmed from its log. The data is
// fetched first, and only then does the state machine get the message.
void HostedReplica::take_offer(Message offer) {
  offer_ = offer;
  auto& through = std::get<Snapshot>(offer.body).through;
  const auto applied = disk_.log().applied().id.position;
  if (snapshot_ && snapshot_->applied.id.position <= applied) discard_snapshot();
  if (snapshot_) through = snapshot_->applied.id;
  if (snapshot_ || through.position <= applied) return replica_->on_message(std::move(offer));
  if (!std::exchange(is_transferring_, true)) context_.start_transfer(shared_from_this());
}

void HostedReplica::end_transfer(std::optional<ReplicaDisk::Install> snapshot) {
  post([this, snapshot = std::move(snapshot)] {
    is_transferring_ = false;
    snapshot_ = snapshot;
    if (snapshot_) replica_ ? take_offer(*offer_) : discard_snapshot();
  });
}

void HostedReplica::discard_snapshot() {
  if (snapshot_) std::exchange(snapshot_, std::nullopt)->data->discard();
}

void HostedReplica::store(std::vector<Entry> entries) {
  for (const auto& entry : entries) deferred_bytes_ += entry.payload ? entry.payload->size() : 0;
  disk_.store(std::move(entries));
}

void HostedReplica::apply(Position through) {
  deferred_through_ = through;
  if (assignment_.config.primary.node == context_.self || deferred_bytes_ > kMostDeferredBytes) apply_deferred();
}

void HostedReplica::apply_deferred() {
  if (!deferred_through_) return;
  disk_.push(ReplicaDisk::Apply{*std::exchange(deferred_through_, std::nullopt)});
  deferred_bytes_ = 0;
}

void HostedReplica::install(Snapshot /*snapshot*/) {
  apply_deferred();
  is_transferring_ = has_installed_ = true;
  has_receipts_since_.reset();
  disk_.push(std::exchange(snapshot_, std::nullopt).value());
}

void HostedReplica::on_installed(std::shared_ptr<ReplicaData> data) {
  is_transferring_ = false;
  {
    const std::lock_guard lock(data_mutex_);
    data_ = data;
  }
  data->follow_definitions();
}

std::optional<Session> HostedReplica::session_of(NodeId node) const {
  const auto found = roster_->sessions.find(node);
  return found == roster_->sessions.end() ? std::nullopt : std::optional(found->second);
}

bool HostedReplica::is_retired(NodeId node) const {
  return !is_member(node) && roster_->nodes.contains(node) && roster_->nodes.at(node).is_draining;
}

bool HostedReplica::is_full(NodeId node) const {
  return roster_->nodes.contains(node) && roster_->nodes.at(node).is_full;
}

// The protocol repeats a message after half a second, which would swamp a follower still receiving a large entry.
bool HostedReplica::is_repeated_too_soon(const Message& message) {
  constexpr std::size_t kLargeBytes = 1 << 20;
  constexpr std::chrono::nanoseconds kTimeForByte{200};
  const auto* append = std::get_if<Append>(&message.body);
  if (append == nullptr) return false;
  std::size_t bytes = 0;
  for (const auto& entry : append->entries) bytes += entry.payload ? entry.payload->size() : 0;
  if (bytes < kLargeBytes) return false;
  auto& [last, until] = large_sends_[message.to.node];
  if (last == append->entries.back().id && now() < until) return true;
  last = append->entries.back().id;
  until = now() + kTimeForByte * static_cast<Clock::rep>(bytes);
  return false;
}

void HostedReplica::send(Message message) {
  const auto to = message.to.node;
  if (is_repeated_too_soon(message)) return;
  context_.messenger.tell(to, ToReplica{database_->names({number_}), std::move(message)});
}

void HostedReplica::send_from_log(Message message) {
  disk_.push([this, message = std::move(message)]() mutable {
    auto& append = std::get<Append>(message.body);
    try {
      if (auto entries = disk_.log().read(append.after.position, append.committed)) {
        append.after = disk_.log().id_at(append.after.position);
        append.entries = std::move(*entries);
      } else {
        message.body = Snapshot{{disk_.log().first_kept() - 1}};
      }
      send(std::move(message));
    } catch (const Error& error) {
      spdlog::error("cannot read a log of {}: {}", database_->name, error.what());
    }
  });
}

void HostedReplica::propose(ShardConfig config) {
  // A successor must not start while this replica still seems to serve.
  update_serving_state();
  for (const auto& replica : config.replicas) {
    if (replica.id.since != config.version) continue;
    spdlog::error("{} holds writes to {} {} that the other copies have lost. Its copy is built anew from theirs.",
                  roster_->name_of(replica.id.node), database_->name, data_->range().text());
  }
  context_.controller.propose(database_->name, database_->uuid, number_, std::move(config));
}

// The worker's cache has the counters as the prepared entries would leave them.
void HostedReplica::drop_prepared() {
  disk_.drop_prepared();
  worker_.counters().clear();
}

void HostedReplica::finish_write(WriteOutcome outcome) {
  update_serving_state();
  if (outcome == WriteOutcome::acknowledged) return writes_.finish(std::nullopt);
  drop_prepared();
  writes_.finish(WriteQueue::unknown_outcome());
}

void HostedReplica::on_applied(Position through) {
  if (snapshot_ && snapshot_->applied.id.position <= through) discard_snapshot();
  replica_->on_applied(through);
}

void HostedReplica::on_written_alone(const std::optional<Error>& error) {
  if (!error) replica_->on_written_alone();
  writes_.finish(error);
}

void HostedReplica::on_changes(EntryEffects effects) {
  // This comes first, so that the feeds which wake find the entry's sequences settled.
  database_->sequencer.finish(effects.first_drawn, effects.last_sequence);
  if (data_->has_batches()) database_->has_batches = true;
  if (assignment_.config.primary.node == context_.self && !assignment_.is_new) {
    announce(std::move(effects.changes), effects.has_designs);
  }
}

void HostedReplica::announce(ChangeSummary changes, bool has_designs) {
  context_.notifier.publish(*database_, std::move(changes));
  if (!has_designs) return;
  database_->doubts_designs = true;
  context_.controller.wake(database_->name);
}

void HostedReplica::failed(const Error& error) {
  has_failed_ = disk_.failed(error);
  context_.workers.note_failure(error, has_failed_);
}

bool HostedReplica::needs_ticks() const {
  return replica_ &&
         (replica_->needs_ticks() || deferred_through_ || has_failed_ || writes_.has_waiting() || is_writing());
}

void HostedReplica::tick() {
  has_failed_ = false;
  if (unique_keys_) unique_keys_->tick();
  // A standalone node waits for nothing but its disk, so a write gets its turn unless a pause does not end.
  if (!context_.is_standalone || assignment_.is_paused) writes_.expire();
  if (!replica_) return;
  apply_deferred();
  replica_->tick();
}

std::optional<Reply> HostedReplica::reason_not_to_write() const {
  if (!replica_ || !serves()) return Reply{not_serving()};
  if (const auto& config = replica_->config(); config.in_sync_count() < config.majority()) {
    return Reply{Refusal{"Only " + std::to_string(config.in_sync_count()) + " of its " +
                         std::to_string(config.replication_factor) +
                         " copies can take a write, and that is no majority."}};
  }
  return std::nullopt;
}

bool HostedReplica::has_room_for_documents() const {
  const auto& config = replica_->config();
  const auto with_room = std::ranges::count_if(config.replicas, [this](const ReplicaInfo& replica) {
    return replica.in_sync && (replica.id.node == context_.self || !is_full(replica.id.node));
  });
  return context_.engine.accepts_documents() && static_cast<std::size_t>(with_room) >= config.majority();
}

bool HostedReplica::can_check_unique_keys() {
  // Resharding gives a new shard only mutations that the old ones have checked.
  const auto indexes = assignment_.is_new ? nullptr : database_->unique_indexes();
  if (indexes && !unique_keys_) {
    unique_keys_ = std::make_unique<UniqueKeyGate>([replica = weak_from_this()] {
      if (const auto alive = replica.lock()) alive->wake();
    });
  }
  return !unique_keys_ || unique_keys_->begin_entry(data_, indexes, is_writing());
}

bool HostedReplica::start_entry() {
  const bool is_alone = replica_->is_alone();
  // This also follows the backup's settings.
  disk_.set_backed_up(assignment_.is_new ? replica_->next_id().position : 0);
  const auto& log = disk_.log();
  const auto backed_up =
      assignment_.is_new ? replica_->next_id().position : std::min(disk_.backed_up(), log.applied().id.position);
  auto entry = writes_.start({data_->store(), worker_.counters(), disk_.prepared(), log.applied().commit_time,
                              !is_alone || log.keeps_entries(), is_alone ? ReserveShare::none : ReserveShare::half,
                              has_receipts_since_.value_or(INT64_MAX), database_->policies(), backed_up,
                              unique_keys_ ? unique_keys_->keys() : nullptr});
  if (unique_keys_) unique_keys_->end_entry(entry ? entry->effects.last_sequence : 0);
  if (!entry) return false;
  if (data_->has_batches()) database_->has_batches = true;
  auto payload = entry->payload;
  disk_.add_prepared(replica_->next_id(), std::move(*entry));
  is_alone ? disk_.push(ReplicaDisk::WriteAlone{}) : replica_->write(std::move(payload));
  return true;
}

void HostedReplica::start_write() {
  has_backlog_ = false;
  update_serving_state();
  while (writes_.has_waiting()) {
    if (const auto reason = reason_not_to_write()) return writes_.reject(*reason);
    // An entry that has been sent cannot be taken back. A lone replica just lets its commit fail.
    if (!replica_->is_alone() && !has_room_for_documents()) writes_.refuse_all_but_erasures(Error::disk_full());
    if (!replica_->is_ready_to_write() || (replica_->is_alone() && (!disk_.is_idle() || has_failed_))) return;
    writes_.answer_drains();
    if (!writes_.can_start() || assignment_.is_paused || now() < database_->held_until.load()) return;
    // Writes cannot be checked against an entry in flight whose batch has been dropped.
    if (disk_.prepared().size() < writes_.entries_in_flight()) return;
    if (database_->sequencer.is_running_out()) context_.controller.wake(database_->name);
    if (!database_->sequencer.has_room() || !can_check_unique_keys()) return;
    if (!start_entry()) continue;
    has_backlog_ = writes_.has_waiting();
    return;
  }
}

}  // namespace sectional::cluster
