#include "cluster/directory/lease_keeper.hpp"

#include <spdlog/spdlog.h>

#include <set>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/text.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto kRenewalRetryDelay = 50ms;
constexpr auto kFailureDelay = 250ms;
constexpr int kRenewalsPerLife = 5;
/// The node stops relying on its lease a tenth of its lifetime early, in case clocks run at different speeds.
constexpr int kMarginsPerLife = 10;

void require_known_version(ClusterVersion version, ClusterVersion newest) {
  if (version == ClusterVersion{} || (version >= kOldestClusterVersion && version <= newest)) return;
  throw std::invalid_argument(fmt::format(
      "The cluster runs at version {}, and this build speaks versions {} to {}. Run the build that the "
      "other nodes run.",
      static_cast<unsigned>(version), static_cast<unsigned>(kOldestClusterVersion), static_cast<unsigned>(newest)));
}

std::uint8_t free_lane(const Roster& roster) {
  std::set<unsigned> taken;
  for (const auto& [id, node] : roster.nodes) taken.insert(node.lane);
  for (unsigned lane = 1; lane <= UINT8_MAX; ++lane) {
    if (!taken.contains(lane)) return static_cast<std::uint8_t>(lane);
  }
  throw std::invalid_argument("A cluster has at most 255 nodes.");
}

}  // namespace

void LeaseKeeper::start(Options options) {
  options_ = std::move(options);
  thread_ = std::jthread([this](const std::stop_token& stop) { keep(stop); });
}

void LeaseKeeper::wake() {
  const std::lock_guard lock(mutex_);
  is_woken_ = true;
  woken_.notify_one();
}

void LeaseKeeper::suspend() {
  const std::lock_guard lock(mutex_);
  is_suspended_ = true;
  parts_.lease.end();
}

void LeaseKeeper::release_etcd_lease() {
  try {
    if (etcd_lease_) parts_.etcd.revoke(*std::exchange(etcd_lease_, std::nullopt));
  } catch (const Error& error) {
    spdlog::warn("cannot end the lease, so it runs out: {}", error.what());
  }
}

void LeaseKeeper::leave() {
  suspend();
  try {
    for (bool has_left = false; !has_left;) {
      const auto enrolments = parts_.directory.find(key::kEnrolments).revision;
      parts_.loans.repay(parts_.directory);
      has_left =
          !parts_.directory.roster()->has(self()) || parts_.directory.try_commit({{key::of(key::kMembers, self().node)},
                                                                                  {key::of(key::kLeases, self().node)},
                                                                                  {key::kEnrolments, "", enrolments}});
    }
  } catch (const Error& error) {
    spdlog::warn("cannot leave the cluster, so the other nodes will evict this one: {}", error.what());
  }
  release_etcd_lease();
}

bool LeaseKeeper::misses_etcd() const {
  const std::lock_guard lock(mutex_);
  return !is_suspended_ && parts_.time.now() > renewed_at_ + 2 * life() / kRenewalsPerLife;
}

bool LeaseKeeper::vouch_for(Member asker, EtcdRevision revision) {
  std::unique_lock lock(mutex_);
  const bool has_just_regained = !is_suspended_ && parts_.time.now() - life() < regained_at_;
  lock.unlock();
  return (has_just_regained || misses_etcd()) && !parts_.directory.refusal() && evictor_.vouch_for(asker, revision);
}

void LeaseKeeper::extend(Session session, Clock::time_point asked, bool is_by_etcd) {
  const bool was_missed = misses_etcd();
  const std::lock_guard lock(mutex_);
  if (is_by_etcd) {
    if (was_missed) regained_at_ = parts_.time.now();
    renewed_at_ = asked;
    is_suspended_ = false;
  }
  if (!is_suspended_ && !is_unfit_ && session == parts_.lease.session())
    parts_.lease.extend(asked + life() - life() / kMarginsPerLife);
}

void LeaseKeeper::explain(const std::string& reason) {
  if (!parts_.lease.explain(reason)) return;
  reason.empty() ? spdlog::info("holding a lease as {}", options_.node.name)
                 : spdlog::warn("the lease is not renewed: {}", reason);
}

std::optional<std::string> LeaseKeeper::conflict() const {
  if (auto refusal = parts_.directory.refusal()) return refusal;
  const std::lock_guard lock(mutex_);
  return conflict_;
}

void LeaseKeeper::keep(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    auto delay = kFailureDelay;
    try {
      delay = renew() ? life() / kRenewalsPerLife : kRenewalRetryDelay;
    } catch (const std::invalid_argument& error) {
      explain(error.what());
      const std::lock_guard lock(mutex_);
      conflict_ = error.what();
    } catch (const Error& error) {
      explain(error.reason());
    }
    std::unique_lock lock(mutex_);
    woken_.wait_for(lock, stop, delay, [this] { return std::exchange(is_woken_, false); });
  }
}

bool LeaseKeeper::renew() {
  const auto unfitness = options_.unfitness();
  is_unfit_ = unfitness.has_value();
  if (unfitness) {
    explain(*unfitness);
    // The member's record stays, so that this node can evict the others if it is they who have died.
    parts_.lease.end();
    if (!misses_etcd()) suspend();
    release_etcd_lease();
    return false;
  }
  const auto asked = parts_.time.now();
  if (etcd_lease_ && !parts_.etcd.keep_alive(*etcd_lease_)) etcd_lease_.reset();
  try {
    parts_.directory.confirm();
    confirmed_at_ = asked;
  } catch (const Error&) {
    // A node that cannot serve must not keep its shards.
    if (asked > confirmed_at_ + life()) release_etcd_lease();
    throw;
  }
  parts_.loans.repay(parts_.directory);
  if (!attend()) return false;
  const auto cluster = cluster_record();
  for (const auto roster = parts_.directory.roster(); const auto& [id, node] : roster->nodes) {
    if (!node.holds_back(cluster)) continue;
    explain("etcd has been restored, and " + node.name + " may know of a later state. Start it, or drain it.");
    return false;
  }
  const bool is_established = establish();
  explain("");
  extend(parts_.lease.session(), asked, true);
  evictor_.evict_lapsed(options_.node.id);
  return is_established;
}

Put LeaseKeeper::lease_put() {
  if (!etcd_lease_) etcd_lease_ = parts_.etcd.grant(std::chrono::seconds(options_.member.lease_seconds));
  return {key::of(key::kLeases, options_.node.id), std::to_string(static_cast<std::int64_t>(*etcd_lease_)),
          std::nullopt, *etcd_lease_};
}

bool LeaseKeeper::attend() {
  auto& directory = parts_.directory;
  const auto enrolments = directory.find(key::kEnrolments).revision;
  if (!directory.roster()->has(self())) return enrol();
  const auto put = lease_put();
  return directory.find(put.key).value == put.value || directory.try_commit({put, {key::kEnrolments, "", enrolments}});
}

bool LeaseKeeper::establish() {
  auto& directory = parts_.directory;
  // Nodes that start together make each other's commits fail. Those that enrol from here on know this one.
  for (bool is_known = false;; is_known = true) {
    const auto enrolments = directory.find(key::kEnrolments).revision;
    const auto roster = directory.roster();
    if (!roster->has(self())) return false;
    auto member = roster->members.at(self().node);
    if (member.is_established) return true;
    if (!is_known && !options_.is_known_to_all()) return false;
    auto node = roster->nodes.at(self().node);
    member.is_established = node.was_established = true;
    directory.try_commit({{key::of(key::kMembers, node.id), encode_record(member)},
                          {key::of(key::kNodes, node.id), encode_record(node)},
                          {key::kEnrolments, "", enrolments}});
  }
}

ClusterRecord LeaseKeeper::cluster_record() const {
  return decode_record<ClusterRecord>(parts_.directory.find(key::kCluster).value);
}

std::vector<Put> LeaseKeeper::node_records(const Roster& roster) {
  auto node = options_.node;
  const auto known = roster.nodes.find(node.id);
  if (known != roster.nodes.end() && known->second.folder != node.folder) {
    throw std::invalid_argument("This data folder's id is also that of " + known->second.name + ". Use a new folder.");
  }
  node.lane = known == roster.nodes.end() ? free_lane(roster) : known->second.lane;
  node.is_draining = known != roster.nodes.end() && known->second.is_draining;
  node.is_full = known != roster.nodes.end() && known->second.is_full;
  node.generation = cluster_record().generation;
  node.was_established = known != roster.nodes.end() && known->second.was_established;
  std::vector<Put> puts{{key::of(key::kNodes, node.id), encode_record(node)}};
  const auto* namesake = roster.named(node.name);
  if (namesake == nullptr || namesake->id == node.id) return puts;
  if (parts_.directory.has_lease(namesake->id)) {
    throw std::invalid_argument("A node named " + excerpt(node.name) + " is running with another data folder.");
  }
  // The name's earlier holder is this node before it lost its disk. That record is renamed and drained.
  auto replaced = *namesake;
  replaced.name = key::of(replaced.name + "-lost-", replaced.id);
  replaced.is_draining = true;
  puts.push_back({key::of(key::kNodes, replaced.id), encode_record(replaced)});
  return puts;
}

bool LeaseKeeper::enrol() {
  suspend();
  auto& directory = parts_.directory;
  const auto id = options_.node.id;
  const auto enrolments = directory.find(key::kEnrolments).revision;
  const auto roster = directory.roster();
  if (directory.has_lease(id)) {
    explain("It waits for the lease of its last run to end.");
    release_etcd_lease();
    return false;
  }
  require_known_version(roster->version, options_.node.newest_version);
  auto puts = node_records(*roster);
  parts_.stamp.open();

  auto member = options_.member;
  member.member = {id, Session{static_cast<std::int64_t>(ByteReader(random_bytes(8)).fixed64() >> 1)}};
  member.seniority = enrolments;
  // The members that knew the last session need it to vouch, and it never will again.
  member.is_established = roster->members.contains(id) && roster->members.at(id).is_established;
  puts.push_back({key::kEnrolments, "", enrolments});
  puts.push_back({key::of(key::kMembers, id), encode_record(member)});
  puts.push_back(lease_put());
  // The session must be set before the commit, which tells the directory's observer of the new member.
  parts_.lease.set_session(member.member.session);
  return directory.try_commit(std::move(puts));
}

}  // namespace sectional::cluster
