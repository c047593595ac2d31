#include "cluster/directory/lease_keeper.hpp"

#include <spdlog/spdlog.h>

#include <set>

#include "base/async/stop.hpp"
#include "base/text.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto kRenewalRetryDelay = 50ms;
constexpr auto kFailureDelay = 250ms;
constexpr int kRenewalsPerLife = 5;
/// The node stops relying on its lease a tenth of its lifetime early, in case clocks run at different speeds.
constexpr int kMarginsPerLife = 10;

void require_known_version(ClusterVersion version) {
  if (version == ClusterVersion{} || (version >= kOldestClusterVersion && version <= kNewestClusterVersion)) return;
  throw std::invalid_argument(
      fmt::format("The cluster runs at version {}, and this build speaks versions {} to {}. Run the build that the "
                  "other nodes run.",
                  static_cast<unsigned>(version), static_cast<unsigned>(kOldestClusterVersion),
                  static_cast<unsigned>(kNewestClusterVersion)));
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

void LeaseKeeper::revoke() {
  lease_.end();
  try {
    if (std::exchange(is_enrolled_, false)) etcd_.revoke(lease_.session());
  } catch (const Error& error) {
    spdlog::warn("cannot end the lease, so it runs out: {}", error.what());
  }
}

void LeaseKeeper::explain(const std::string& reason) {
  if (!lease_.explain(reason)) return;
  reason.empty() ? spdlog::info("holding a lease as {}", options_.node.name) : spdlog::warn("no lease: {}", reason);
}

std::optional<std::string> LeaseKeeper::conflict() const {
  if (auto refusal = directory_.refusal()) return refusal;
  const std::lock_guard lock(mutex_);
  return conflict_;
}

void LeaseKeeper::keep(const std::stop_token& stop) {
  const std::chrono::milliseconds life = options_.life;
  try {
    while (true) {
      auto delay = kFailureDelay;
      try {
        delay = renew() ? life / kRenewalsPerLife : kRenewalRetryDelay;
      } catch (const std::invalid_argument& error) {
        explain(error.what());
        const std::lock_guard lock(mutex_);
        conflict_ = error.what();
      } catch (const Error& error) {
        explain(error.reason());
      }
      pause(stop, delay);
    }
  } catch (const Stopped&) {
    return;
  }
}

bool LeaseKeeper::renew() {
  if (const auto unfitness = options_.unfitness()) {
    explain(*unfitness);
    revoke();
    return false;
  }
  if (!is_enrolled_ && !enrol()) return false;
  const auto asked = time_.now();
  if (!etcd_.keep_alive(lease_.session())) {
    lease_.end();
    is_enrolled_ = false;
    explain("Its lease ran out.");
    return false;
  }
  const Clock::duration life = options_.life;
  try {
    directory_.confirm();
    confirmed_at_ = asked;
  } catch (const Error&) {
    // A node that cannot serve must not keep its shards.
    if (asked > confirmed_at_ + life) revoke();
    throw;
  }
  const auto roster = directory_.roster();
  if (!roster->has({options_.node.id, lease_.session()})) {
    revoke();
    return false;
  }
  for (const auto cluster = cluster_record(); const auto& [id, node] : roster->nodes) {
    if (!node.holds_back(cluster)) continue;
    explain("etcd has been restored, and " + node.name + " may know of a later state. Start it, or drain it.");
    return false;
  }
  explain("");
  lease_.extend(asked + life - life / kMarginsPerLife);
  return true;
}

ClusterRecord LeaseKeeper::cluster_record() const {
  return decode_record<ClusterRecord>(directory_.find(key::kCluster).value);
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
  node.newest_version = kNewestClusterVersion;
  std::vector<Put> puts{{key::of(key::kNodes, node.id), encode_record(node)}};
  const auto* namesake = roster.named(node.name);
  if (namesake == nullptr || namesake->id == node.id) return puts;
  if (roster.members.contains(namesake->id)) {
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
  directory_.confirm();
  const auto enrolments = directory_.find(key::kEnrolments).revision;
  const auto roster = directory_.roster();
  if (roster->members.contains(options_.node.id)) {
    explain("It waits for the lease of its last run to end.");
    return false;
  }
  require_known_version(roster->version);
  auto puts = node_records(*roster);
  stamp_.open();
  auto member = options_.member;
  member.lease_seconds = static_cast<std::uint64_t>(options_.life.count());
  confirmed_at_ = time_.now();
  member.member = {options_.node.id, etcd_.grant(options_.life)};
  puts.push_back({key::kEnrolments, "", enrolments});
  puts.push_back({key::of(key::kMembers, options_.node.id), encode_record(member), 0, member.member.session});
  // The session must be set before the commit, which tells the directory's observer of the new member.
  lease_.set_session(member.member.session);
  is_enrolled_ = true;
  if (!directory_.try_commit(std::move(puts))) revoke();
  return is_enrolled_;
}

}  // namespace sectional::cluster
