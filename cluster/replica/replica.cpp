#include "cluster/replica/replica.hpp"

#include <algorithm>
#include <utility>

namespace sectional::cluster {
namespace {

/// How long a follower waits before it asks whether its last entries are committed. On a busy shard, the next entry
/// tells it sooner.
constexpr std::chrono::milliseconds kLongestDoubt{200};

}  // namespace

Replica::Replica(ReplicaHost& host, Member self, ShardConfig config, EntryId applied, std::vector<Entry> unapplied,
                 bool is_verified)
    : host_(host),
      self_(self),
      config_(std::move(config)),
      id_(config_.replica_on(self.node)->id),
      log_(host, applied, std::move(unapplied)),
      epoch_(config_.epoch),
      is_verified_(is_verified) {
  take_role();
}

void Replica::take_role() {
  const bool leads = config_.primary == self_ && config_.epoch == epoch_;
  if (!leads) resign();
  if (leads && !primary_ && !comparison_) {
    const bool has_every_entry = is_verified_ && config_.replica_on(self_.node)->in_sync;
    has_every_entry ? void(primary_.emplace(id_, config_, log_, host_))
                    : void(comparison_.emplace(id_, config_, log_, host_));
  }
  tick();
}

void Replica::resign() {
  if (primary_) primary_->resign();
  primary_.reset();
  comparison_.reset();
}

void Replica::ask_for_commit() {
  const auto primary = config_.replica_on(config_.primary.node)->id;
  if (log_.committed() == log_.end() || log_.is_storing() || host_.now() < answered_at_ + kLongestDoubt) return;
  if (primary == id_ || !host_.is_member(primary.node)) return;
  answer({primary, id_, config_.epoch}, {log_.committed(), true});
}

void Replica::tick() {
  if (comparison_) {
    if (!comparison_->advance()) return;
    comparison_.reset();
    is_verified_ = true;
    primary_.emplace(id_, config_, log_, host_);
  }
  primary_ ? primary_->advance() : ask_for_commit();
}

void Replica::on_config(ShardConfig config) {
  if (config.version <= config_.version) return;
  // Even if this replica leads again, others may have led in epochs that it missed.
  if (config.epoch != config_.epoch) resign();
  config_ = std::move(config);
  epoch_ = std::max(epoch_, config_.epoch);
  take_role();
}

void Replica::on_session(Session session) {
  self_.session = session;
  take_role();
}

void Replica::on_message(Message message) {
  if (message.to != id_ || message.epoch < epoch_) return;
  if (std::exchange(epoch_, message.epoch) != message.epoch) take_role();
  if (std::holds_alternative<Ack>(message.body) || std::holds_alternative<LogTail>(message.body)) {
    return take_answer(message);
  }
  // Dropping the message is safe, because the primary repeats it.
  auto* append = std::get_if<Append>(&message.body);
  if (message.session != self_.session || (append != nullptr ? log_.is_installing() : log_.is_storing())) return;
  if (append != nullptr) {
    take(message, *append);
  } else if (auto* snapshot = std::get_if<Snapshot>(&message.body)) {
    take(message, *snapshot);
  } else {
    host_.send({id_, message.from, message.epoch, log_.tail(), self_.session});
  }
}

void Replica::take_answer(const Message& message) {
  if (host_.session_of(message.from.node) != message.session) return;
  if (const auto* ack = std::get_if<Ack>(&message.body); ack != nullptr && primary_) {
    primary_->on_ack(message.from, *ack);
  } else if (const auto* tail = std::get_if<LogTail>(&message.body); tail != nullptr && comparison_) {
    comparison_->on_tail(message.from, *tail);
    tick();
  }
}

// Epochs never fall along a log, so no committed entry here is of a later epoch than the last one.
bool Replica::contradicts(EntryId id) const {
  return id.position <= log_.committed() && id.epoch > log_.id_at(log_.committed()).epoch;
}

void Replica::take(const Message& message, Append& append) {
  auto& entries = append.entries;
  const bool wants_ack = !entries.empty();
  const auto is_foreign = [this](const Entry& entry) { return contradicts(entry.id); };
  if (contradicts(append.after) || std::ranges::any_of(entries, is_foreign)) {
    return answer(message, {.has_diverged = true});
  }
  if (!log_.holds(append.after)) {
    if (wants_ack) answer(message, {log_.committed(), true});
    return;
  }
  const auto reached = append.after.position + entries.size();
  std::erase_if(entries, [this](const Entry& entry) { return log_.holds(entry.id); });
  if (!entries.empty()) log_.store(std::move(entries));
  log_.commit(std::min(append.committed, reached));
  // An entry of this epoch follows all that earlier primaries acknowledged.
  if (reached >= append.committed && log_.last().epoch == message.epoch) is_verified_ = true;
  if (wants_ack) answer(message, {std::max(reached, log_.committed())});
}

void Replica::take(const Message& message, Snapshot& snapshot) {
  // A log that has the snapshot's last entry may have confirmed later ones too, so it must stay.
  log_.holds(snapshot.through) ? log_.commit(snapshot.through.position) : log_.install(snapshot);
  answer(message, {log_.committed()});
}

void Replica::answer(const Message& message, Ack ack) {
  answered_at_ = host_.now();
  ack_ = {id_, message.from, message.epoch, ack, self_.session};
  if (!log_.is_storing()) host_.send(*std::exchange(ack_, std::nullopt));
}

void Replica::on_stored() {
  log_.on_stored();
  if (ack_ && !log_.is_storing()) host_.send(*std::exchange(ack_, std::nullopt));
  tick();
}

void Replica::on_applied(Position through) {
  log_.on_applied(through);
  tick();
}

}  // namespace sectional::cluster
