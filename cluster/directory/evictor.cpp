#include "cluster/directory/evictor.hpp"

#include <spdlog/spdlog.h>

namespace sectional::cluster {
namespace {

/// By default, etcd takes 128 operations in a transaction.
constexpr std::size_t kMostAtOnce = 32;

}  // namespace

bool Evictor::vouch_for(Member asker, EtcdRevision revision) {
  const std::lock_guard lock(mutex_);
  if (evicting_at_ == directory_.find(key::kEnrolments).revision || !directory_.roster()->has(asker) ||
      directory_.find(key::kChanged).revision != revision) {
    return false;
  }
  vouched_at_[asker.node] = time_.now();
  return true;
}

bool Evictor::is_due(const MemberRecord& member, NodeId self) const {
  const auto node = member.member.node;
  if (node == self || directory_.has_lease(node)) return false;
  if (!member.is_established) return true;
  const auto lease_ago = time_.now() - std::chrono::seconds(member.lease_seconds);
  if (started_at_ > lease_ago || (vouched_at_.contains(node) && vouched_at_.at(node) > lease_ago)) return false;
  return roster_->members.at(self).is_established ||
         (!roster_->may_serve_without_etcd(node) && roster_since_ <= lease_ago);
}

void Evictor::evict_lapsed(NodeId self) {
  std::unique_lock lock(mutex_);
  const auto enrolments = directory_.find(key::kEnrolments).revision;
  if (const auto roster = directory_.roster(); std::exchange(roster_, roster) != roster) roster_since_ = time_.now();
  if (!roster_->members.contains(self)) return;
  std::vector<Put> puts{{key::kEnrolments, "", enrolments}};
  std::vector<std::string> names;
  for (const auto& [node, member] : roster_->members) {
    if (names.size() == kMostAtOnce || !is_due(member, self)) continue;
    puts.push_back({key::of(key::kMembers, node)});
    puts.push_back({key::of(key::kLeases, node), std::nullopt, 0});
    names.push_back(roster_->name_of(node));
  }
  if (names.empty()) return;
  evicting_at_ = enrolments;
  lock.unlock();
  if (!directory_.try_commit(std::move(puts))) return;
  for (const auto& name : names) spdlog::warn("{} has lost its lease, and is no longer a member", name);
}

}  // namespace sectional::cluster
