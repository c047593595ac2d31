#include "cluster/directory/etcd_directory.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/async/stop.hpp"
#include "base/text.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto kRetryDelay = 200ms;
constexpr auto kLongestConfirmation = 1s;
constexpr auto kLongestLag = 2s;
constexpr auto kLongestEcho = 5s;
constexpr std::size_t kMostRecent = 64;

std::int64_t transactions_in(const CatalogStore::Mirror& mirror) {
  return mirror.contains(key::kChanged) ? parse_integer<std::int64_t>(mirror.at(key::kChanged)).value() : 0;
}

}  // namespace

DirectoryVersion version_of(const CatalogStore::Mirror& mirror) {
  const auto cluster = decode_record<ClusterRecord>(mirror.at(key::kCluster));
  // Nothing happens in a restored cluster until every node has enrolled.
  const bool has_resumed = std::ranges::none_of(mirror, [&](const auto& stored) {
    return stored.first.starts_with(key::kNodes) && decode_record<NodeRecord>(stored.second).holds_back(cluster);
  });
  return has_resumed ? DirectoryVersion{cluster.generation, transactions_in(mirror)} : cluster.restored_from;
}

std::optional<std::string> mismatch(const CatalogStore::Mirror& mirror, const Listing& listing) {
  const std::string remedy = " Restart this node with --restore-etcd.";
  if (!listing.contains(key::kCluster)) return "etcd no longer holds this cluster." + remedy;
  const auto own = decode_record<ClusterRecord>(mirror.at(key::kCluster));
  const auto found = decode_record<ClusterRecord>(listing.at(key::kCluster).value);
  if (found.uuid != own.uuid)
    return "etcd holds another cluster of this name than the one that this folder belongs to.";
  const auto held = listing.contains(key::kChanged) ? listing.at(key::kChanged).version : 0;
  const bool is_older =
      found.generation > own.generation
          ? found.restored_from < version_of(mirror)
          : DirectoryVersion{found.generation, held} < DirectoryVersion{own.generation, transactions_in(mirror)};
  if (is_older) {
    return "etcd holds an older state of the cluster than this node has seen." + remedy;
  }
  return std::nullopt;
}

void EtcdDirectory::start(Observer observer) {
  observer_ = std::move(observer);
  thread_ = std::jthread([this](const std::stop_token& stop) { follow(stop); });
}

void EtcdDirectory::stop() {
  thread_ = {};
  const std::lock_guard lock(mutex_);
  waiters_.clear();
}

void EtcdDirectory::follow(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] {
    const std::lock_guard lock(mutex_);
    watch_.request_stop();
  });
  for (std::string last_error; !stop.stop_requested();) {
    try {
      list_and_watch(stop);
    } catch (const Stopped&) {
      continue;
    } catch (const std::exception& error) {
      if (std::exchange(last_error, error.what()) != error.what()) spdlog::warn("{}", error.what());
    }
    answer_waiters();
    std::this_thread::sleep_for(kRetryDelay);
  }
}

void EtcdDirectory::list_and_watch(const std::stop_token& stop) {
  EtcdRevision listed_at = 0;
  const auto known_before = revision();
  auto changes = etcd_.list(listed_at);
  std::unique_lock taking(taking_mutex_);
  // `catch_up` has taken changes that may be newer than the listing.
  if (revision() != known_before) return;
  std::unique_lock lock(mutex_);
  if ((refusal_ = mismatch(stored_, changes))) throw Error::unavailable(*refusal_);
  if (stop.stop_requested()) return;
  watch_ = {};
  const auto interruption = watch_.get_token();
  for (const auto& [name, stored] : mirror_) changes.try_emplace(name);
  for (const auto& [name, value] : stored_) changes.try_emplace(name);
  std::erase_if(changes, [this](const auto& change) {
    const auto known = mirror_.find(change.first);
    return known != mirror_.end() && known->second.revision == change.second.revision &&
           known->second.value == change.second.value;
  });
  lock.unlock();
  save_and_take(changes);
  taking.unlock();
  etcd_.watch(listed_at, interruption, [&](const Listing& more) {
    // If a wiped etcd were taken as the deletion of every database, the nodes would erase their data.
    if (more.contains(key::kCluster)) throw Error::unavailable("The cluster's record has changed.");
    taking.lock();
    if (!interruption.stop_requested()) save_and_take(more);
    taking.unlock();
  });
}

void EtcdDirectory::save_and_take(const Listing& changes) {
  for (const auto& [name, stored] : changes) {
    if (name.starts_with(key::kMembers) || name.starts_with(key::kLeases)) continue;
    auto& value = unsaved_[name] = std::nullopt;
    if (stored.version > 0)
      value = stored_[name] = name == key::kChanged ? std::to_string(stored.version) : stored.value;
    if (!value) stored_.erase(name);
  }
  try {
    store_.change_mirror(unsaved_, Durability::logged);
    unsaved_.clear();
  } catch (const Error& error) {
    spdlog::error("cannot store the cluster's state: {}", error.what());
  }
  if (const std::lock_guard lock(mutex_); revision_ > 0 && !changes.empty()) {
    auto& names = recent_.emplace_back(revision_, std::vector<std::string>()).second;
    for (const auto& [name, stored] : changes) names.push_back(name);
    if (recent_.size() > kMostRecent) recent_.pop_front();
  }
  take(changes);
  changed_.notify_all();
  answer_waiters();
}

void EtcdDirectory::answer_waiters() {
  std::unique_lock lock(mutex_);
  const auto now = Clock::now();
  const EtcdRevision reached = revision_;
  const auto waits = [&](const Waiter& waiter) { return waiter.revision > reached && waiter.deadline > now; };
  const auto due = std::ranges::stable_partition(waiters_, waits);
  const std::vector<Waiter> answered(std::make_move_iterator(due.begin()), std::make_move_iterator(due.end()));
  waiters_.erase(due.begin(), due.end());
  lock.unlock();
  for (const auto& waiter : answered) waiter.action(waiter.revision <= reached);
}

std::optional<std::string> EtcdDirectory::refusal() const {
  const std::lock_guard lock(mutex_);
  return refusal_;
}

void EtcdDirectory::when_reached(EtcdRevision revision, std::function<void(bool)> action) {
  if (revision > revision_) {
    const std::lock_guard lock(mutex_);
    if (revision > revision_) return waiters_.push_back({revision, Clock::now() + kLongestLag, std::move(action)});
  }
  action(true);
}

void EtcdDirectory::await(Clock::duration timeout, const std::function<bool()>& has_caught_up) {
  std::unique_lock lock(mutex_);
  if (!refusal_ && changed_.wait_for(lock, timeout, has_caught_up)) return;
  watch_.request_stop();
  throw Error::unavailable(refusal_.value_or("This node is behind etcd."));
}

void EtcdDirectory::await_observer() {
  await(kLongestEcho, [this, known = find(key::kChanged).revision] { return revision_ >= known; });
}

void EtcdDirectory::confirm() {
  answer_waiters();
  const auto known = find(key::kChanged);
  const auto held = etcd_.get(key::kChanged);
  await(kLongestConfirmation,
        [&] { return held.version >= known.version && revision_ > 0 && revision_ >= held.revision; });
}

Listing EtcdDirectory::changes_since(EtcdRevision revision) const {
  const std::lock_guard lock(mutex_);
  Listing changes;
  for (const auto& [before, names] : recent_ | std::views::reverse) {
    if (revision >= revision_) break;
    for (const auto& name : names) changes[name] = mirror_.contains(name) ? mirror_.at(name) : EtcdValue{};
    if (before <= revision) return changes;
  }
  return {};
}

void EtcdDirectory::catch_up(const Listing& changes) {
  const std::lock_guard taking(taking_mutex_);
  const auto changed = changes.find(key::kChanged);
  if (changed == changes.end() || changed->second.revision <= revision_ || changes.contains(key::kCluster)) return;
  {
    // The watch would bring some of these again, in their older states.
    const std::lock_guard lock(mutex_);
    watch_.request_stop();
  }
  save_and_take(changes);
}

bool EtcdDirectory::try_commit(std::vector<Put> puts) {
  const auto cluster = find(key::kCluster);
  if (const auto why = refusal(); why || cluster.version == 0) {
    throw Error::unavailable(why.value_or("This node has yet to reach etcd."));
  }
  puts.push_back({key::kChanged, ""});
  try {
    const auto outcome = etcd_.commit({std::move(puts), {{key::kCluster, cluster.revision}}, key::kChanged});
    await(kLongestEcho, [&] { return revision_ >= outcome.read.revision; });
    return outcome.succeeded;
  } catch (const Error& error) {
    throw Error::unavailable("The change may or may not take effect. " + error.reason());
  }
}

}  // namespace sectional::cluster
