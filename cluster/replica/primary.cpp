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
  const bool has_room = is_alone() ? is_idle() : log_.end() < log_.applied() + kMostInFlight;
  return is_serving() && has_room && config_.in_sync_count() >= config_.majority();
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
  log_.store({{{log_.end() + 1, config_.epoch}, std::move(payload)}});
}

void Primary::write(Payload payload) {
  written_at_ = host_.now();
  store(std::move(payload));
  writes_.push_back({log_.end()});
  advance();
}

void Primary::resign() {
  for (auto left = std::exchange(writes_, {}).size(); left > 0; --left) host_.finish_write(WriteOutcome::unknown);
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
    return host_.send({self_, from, config_.epoch, Append{log_.last(), {}, log_.end()}, follower.session});
  }
  // Answering a duplicate ack would double the traffic from then on.
  const bool goes_back = ack.position < follower.next_after && !follower.sent;
  const bool moves = ack.in_doubt ? goes_back : ack.position > follower.next_after;
  if (!is_news && !moves) return;
  follower.is_close = follower.asked_at && ack.position >= follower.asked_for;
  follower.next_after = ack.position;
  const bool awaits_more = !ack.in_doubt && follower.sent > ack.position;
  follower.asked_at = awaits_more ? std::optional(host_.now()) : std::nullopt;
  advance();
}

void Primary::try_to_commit() {
  auto through = log_.stored();
  for_each_follower([&](const ReplicaInfo& replica, const Follower& follower) {
    const bool counts = is_awaited(replica, follower) || (follower.is_close && !is_silent(replica, follower));
    if (counts) through = std::min(through, follower.matched.value_or(0));
  });
  for (auto& write : writes_) {
    const bool commits = write.position > log_.committed() && write.position <= through;
    if (commits && config_.in_sync_count() >= config_.majority()) write.outcome = WriteOutcome::acknowledged;
  }
  log_.commit(through);
}

void Primary::send_entries(ReplicaId to, Follower& follower, Position after) {
  const bool is_behind = after < log_.committed();
  follower.sent = is_behind ? std::nullopt : std::optional(log_.end());
  Append append{is_behind ? EntryId{after} : log_.id_at(after), {}, log_.committed()};
  if (!is_behind) append.entries = log_.entries_after(after);
  Message message{self_, to, config_.epoch, std::move(append), follower.session};
  is_behind ? host_.send_from_log(std::move(message)) : host_.send(std::move(message));
}

void Primary::feed(const ReplicaInfo& replica, Follower& follower) {
  const auto now = host_.now();
  const auto end = log_.end();
  if (follower.has(end) || follower.has_diverged || !host_.is_member(replica.id.node)) return;
  if (!follower.silent_since) follower.silent_since = now;
  if (follower.asked_at && now < *follower.asked_at + kRepeatAfter) {
    const auto sent = follower.sent.value_or(end);
    if (sent < end && sent >= log_.committed()) send_entries(replica.id, follower, sent);
    return;
  }
  follower.asked_at = now;
  follower.asked_for = log_.committed();
  send_entries(replica.id, follower, follower.matched ? follower.next_after : std::min(log_.committed(), end - 1));
}

std::optional<ShardConfig> Primary::wanted_config() {
  if (config_.successor && (writes_.empty() || host_.now() >= written_at_ + kLongestSilence)) {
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
      const bool is_known_behind = follower.matched && *follower.matched < log_.committed();
      drops_member = drops_member || (replica.in_sync && host_.is_member(replica.id.node) && !is_known_behind);
      replica.in_sync = false;
      differs = true;
    } else if (!replica.in_sync && (is_awaited(replica, follower) || has_caught_up)) {
      follower.joining_at = config_.version;
      differs = replica.in_sync = true;
    }
  }
  // If most live replicas are silent, this node is likely the one that is cut off, so they stay in sync and can lead.
  // That does not go for one that has answered from an old folder: it may need a snapshot, which only a serving primary
  // gives.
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

void Primary::start_epoch() {
  if (is_alone()) has_own_entry_ = false;
  if (has_own_entry_ || log_.committed() < log_.end() || log_.is_storing()) return;
  if (!is_alone()) store(nullptr);
  has_own_entry_ = !is_alone();
  if (!start_) start_ = log_.end();
}

void Primary::advance() {
  follow_replicas();
  try_to_commit();
  start_epoch();
  for_each_follower([this](const ReplicaInfo& replica, Follower& follower) { feed(replica, follower); });
  for (; !writes_.empty() && writes_.front().position <= log_.applied(); writes_.erase(writes_.begin())) {
    host_.finish_write(writes_.front().outcome);
  }
  reconfigure();
}

}  // namespace sectional::cluster
