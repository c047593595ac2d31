#include "cluster/replica/primary.hpp"

#include <algorithm>
#include <utility>

namespace sectional::cluster {
template <class Use>
void Primary::for_each_follower(Use use) {
  for (const auto& replica : config_.replicas) {
    if (replica.id != self_) use(replica, followers_[replica.id]);
  }
}

bool Primary::is_serving() const {
  return start_ && log_.applied() >= *start_ && !config_.successor;
}

bool Primary::is_ready_to_write() const {
  return is_serving() && is_idle() && config_.in_sync_count() >= config_.majority();
}

bool Primary::needs_ticks() const {
  return !is_serving() || !is_idle() || std::ranges::any_of(config_.replicas, [this](const ReplicaInfo& replica) {
    if (replica.id == self_) return false;
    const auto& follower = followers_.at(replica.id);
    const bool is_current = replica.in_sync && follower.has(log_.end());
    return follower.joining_at == config_.version || (!is_current && host_.is_member(replica.id.node));
  });
}

bool Primary::is_awaited(const ReplicaInfo& replica, const Follower& follower) const {
  return replica.in_sync || follower.joining_at == config_.version;
}

bool Primary::is_silent(const ReplicaInfo& replica, const Follower& follower) const {
  return !host_.is_member(replica.id.node) || host_.is_full(replica.id.node) ||
         (follower.silent_since && host_.now() >= *follower.silent_since + kLongestSilence);
}

void Primary::store(Payload payload) {
  before_last_ = log_.last().id;
  log_.store({{{log_.end() + 1, config_.epoch}, std::move(payload)}});
}

void Primary::write(Payload payload) {
  outcome_ = WriteOutcome::unknown;
  written_at_ = host_.now();
  store(std::move(payload));
  advance();
}

void Primary::resign() {
  if (std::exchange(outcome_, std::nullopt)) host_.finish_write(WriteOutcome::unknown);
}

void Primary::on_ack(ReplicaId from, Ack ack) {
  follow_replicas();
  const auto found = followers_.find(from);
  if (found == followers_.end()) return;
  auto& follower = found->second;
  if (follower.has_diverged || ack.has_diverged || ack.position > log_.end()) {
    follower.has_diverged = true;
    follower.matched.reset();
    return advance();
  }
  const bool is_news = !follower.has(ack.position);
  if (is_news) {
    follower.matched = ack.position;
    follower.silent_since.reset();
  }
  if (ack.in_doubt && !is_news && follower.has(log_.end())) {
    if (log_.committed() < log_.end()) return;
    return host_.send({self_, from, config_.epoch, Append{log_.last().id, {}, log_.end()}, follower.session});
  }
  // Answering a duplicate ack would double the traffic from then on.
  const bool moves = ack.in_doubt ? ack.position < follower.next_after : ack.position > follower.next_after;
  if (!is_news && !moves) return;
  follower.is_close = follower.asked_at && ack.position >= follower.asked_for;
  follower.next_after = ack.position;
  follower.asked_at.reset();
  advance();
}

void Primary::try_to_commit() {
  if (log_.committed() == log_.end() || log_.is_storing()) return;
  bool is_everywhere = true;
  for_each_follower([&](const ReplicaInfo& replica, const Follower& follower) {
    const bool counts = is_awaited(replica, follower) || (follower.is_close && !is_silent(replica, follower));
    if (counts && !follower.has(log_.end())) is_everywhere = false;
  });
  if (!is_everywhere) return;
  if (outcome_ && config_.in_sync_count() >= config_.majority()) outcome_ = WriteOutcome::acknowledged;
  log_.commit(log_.end());
}

void Primary::feed(const ReplicaInfo& replica, Follower& follower) {
  const auto now = host_.now();
  const auto end = log_.end();
  if (follower.has(end) || follower.has_diverged || !host_.is_member(replica.id.node)) return;
  if (follower.asked_at && now < *follower.asked_at + kRepeatAfter) return;
  follower.asked_at = now;
  follower.asked_for = log_.committed();
  if (!follower.silent_since) follower.silent_since = now;

  const auto after = follower.matched ? follower.next_after : end - 1;
  Append append{after == before_last_.position ? before_last_ : EntryId{after}, {}, log_.committed()};
  if (after < log_.committed())
    return host_.send_from_log({self_, replica.id, config_.epoch, append, follower.session});
  append.entries.push_back(log_.last());
  host_.send({self_, replica.id, config_.epoch, std::move(append), follower.session});
}

std::optional<ShardConfig> Primary::wanted_config() {
  if (config_.successor && (!outcome_ || host_.now() >= written_at_ + kLongestSilence)) {
    const auto* heir = config_.replica_on(config_.successor->node);
    if (heir != nullptr && heir->in_sync) return config_.led_by(*config_.successor);
  }
  auto wanted = config_.next();
  bool differs = false;
  bool drops_member = false;
  for (auto& replica : wanted.replicas) {
    if (replica.id == self_) continue;
    auto& follower = followers_[replica.id];
    if (follower.has_diverged) {
      // Until its empty entry has committed, this primary has promised nothing, so it is the one that steps down.
      if (replica.in_sync && !has_started()) return config_.with_out_of_sync(self_.node);
      // The follower gets a new id, which makes it start again empty.
      replica = {{replica.id.node, wanted.version}};
      differs = true;
      continue;
    }
    const bool silent = is_silent(replica, follower);
    // Before the empty entry exists, the entry in doubt may be one that an earlier primary acknowledged.
    const bool has_caught_up = start_ && !silent && follower.has(log_.committed());
    if (is_awaited(replica, follower) && silent && log_.committed() < log_.end() && !follower.has(log_.end())) {
      // If the replica was only proposed as in sync, the new version makes that proposal fail.
      drops_member = drops_member || (replica.in_sync && host_.is_member(replica.id.node));
      replica.in_sync = false;
      differs = true;
    } else if (!replica.in_sync && (is_awaited(replica, follower) || has_caught_up)) {
      follower.joining_at = config_.version;
      differs = replica.in_sync = true;
    }
  }
  // If most live replicas are silent, this node is likely the one that is cut off, so they stay in sync and can lead.
  if (!differs || (drops_member && wanted.in_sync_count() < wanted.majority())) return std::nullopt;
  return wanted;
}

void Primary::reconfigure() {
  if (proposed_version_ > config_.version && host_.now() < proposed_at_ + kRepeatAfter) return;
  auto wanted = wanted_config();
  if (!wanted) return;
  proposed_version_ = wanted->version;
  proposed_at_ = host_.now();
  host_.propose(std::move(*wanted));
}

/// Forgets the replicas that have left the configuration, and whatever a node confirmed under an earlier lease.
void Primary::follow_replicas() {
  std::erase_if(followers_, [this](const auto& entry) {
    const auto* replica = config_.replica_on(entry.first.node);
    return replica == nullptr || replica->id != entry.first;
  });
  for_each_follower([this](const ReplicaInfo& replica, Follower& follower) {
    const auto session = host_.session_of(replica.id.node).value_or(follower.session);
    if (session != follower.session) follower = {.session = session, .joining_at = follower.joining_at};
  });
}

void Primary::advance() {
  follow_replicas();
  try_to_commit();
  if (!start_ && log_.committed() == log_.end() && !log_.is_storing()) {
    store(nullptr);
    start_ = log_.end();
  }
  for_each_follower([this](const ReplicaInfo& replica, Follower& follower) { feed(replica, follower); });
  if (outcome_ && is_idle()) host_.finish_write(*std::exchange(outcome_, std::nullopt));
  reconfigure();
}

}  // namespace sectional::cluster
