#include "cluster/replica.hpp"

#include <algorithm>
#include <utility>

namespace sectional::cluster {
namespace {

/// On a busy shard, the next entry tells of a commit before this has passed.
constexpr std::chrono::milliseconds kLongestDoubt{200};

}  // namespace

Replica::Replica(ReplicaHost& host, Member self, ShardConfig config, Entry last, Position applied)
    : host_(host),
      self_(self),
      config_(std::move(config)),
      id_(config_.copy_on(self.node)->id),
      log_(host, std::move(last), applied),
      epoch_(config_.epoch) {
  take_role();
}

void Replica::take_role() {
  const bool leads = config_.primary == self_ && config_.epoch == epoch_;
  if (!leads) resign();
  if (leads && !primary_) primary_.emplace(id_, config_, log_, host_);
  tick();
}

void Replica::resign() {
  if (primary_) primary_->resign();
  primary_.reset();
}

void Replica::ask_for_commit() {
  const auto primary = config_.copy_on(config_.primary.node)->id;
  if (log_.committed() == log_.end() || log_.is_storing() || host_.now() < answered_at_ + kLongestDoubt) return;
  if (primary == id_ || !host_.is_member(primary.node)) return;
  answer({primary, id_, config_.epoch}, {log_.committed(), true});
}

void Replica::tick() {
  primary_ ? primary_->advance() : ask_for_commit();
}

void Replica::on_config(ShardConfig config) {
  if (config.version <= config_.version) return;
  // It may have missed epochs that others led.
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
  if (const auto* receipt = std::get_if<Receipt>(&message.body)) {
    if (primary_) primary_->on_receipt(message.from, *receipt);
  } else if (log_.is_storing()) {
    return;  // The primary asks again.
  } else if (auto* append = std::get_if<Append>(&message.body)) {
    take(message, *append);
  } else {
    take(message, std::get<Snapshot>(message.body));
  }
}

void Replica::take(const Message& message, Append& append) {
  auto& entries = append.entries;
  const bool wants_receipt = !entries.empty();
  if (append.after.position > log_.committed() && append.after != log_.last().mark) {
    if (wants_receipt) answer(message, {log_.committed(), true});
    return;
  }
  const auto reached = append.after.position + entries.size();
  std::erase_if(entries, [this](const Entry& entry) {
    return entry.mark.position <= log_.committed() || entry.mark == log_.last().mark;
  });
  if (!entries.empty()) log_.store(std::move(entries));
  log_.commit(std::min(append.committed, reached));
  if (wants_receipt) answer(message, {std::max(reached, log_.committed())});
}

void Replica::take(const Message& message, Snapshot& snapshot) {
  const auto through = snapshot.through.position;
  if (through > log_.committed()) log_.install(std::move(snapshot));
  answer(message, {log_.committed()});
}

void Replica::answer(const Message& message, Receipt receipt) {
  answered_at_ = host_.now();
  receipt_ = {id_, message.from, message.epoch, receipt};
  if (!log_.is_storing()) host_.send(*std::exchange(receipt_, std::nullopt));
}

void Replica::on_stored() {
  log_.on_stored();
  if (receipt_) host_.send(*std::exchange(receipt_, std::nullopt));
  tick();
}

void Replica::on_applied(Position through) {
  log_.on_applied(through);
  tick();
}

}  // namespace sectional::cluster
