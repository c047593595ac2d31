#include "cluster/directory/directory.hpp"

#include <limits>
#include <set>

#include "base/text.hpp"

namespace sectional::cluster {
namespace {

constexpr std::chrono::seconds kLongestContest{10};

std::shared_ptr<const Roster> roster_of(const Listing& mirror) {
  auto roster = std::make_shared<Roster>();
  std::set<std::string> collators;
  std::pair first(true, std::numeric_limits<std::int64_t>::max());
  for (auto at = mirror.lower_bound(key::kMembers); at != mirror.end() && at->first < key::kPolicies; ++at) {
    const auto& [name, stored] = *at;
    if (name.starts_with(key::kNodes)) {
      const auto node = decode_record<NodeRecord>(stored.value);
      roster->nodes[node.id] = node;
    } else if (name.starts_with(key::kMembers)) {
      const auto record = decode_record<MemberRecord>(stored.value);
      roster->members[record.member.node] = record;
      roster->sessions[record.member.node] = record.member.session;
      collators.insert(record.collator);
      const std::pair rank(record.is_leaving, record.seniority);
      if (rank < first) roster->leader = record.member;
      first = std::min(first, rank);
    }
  }
  roster->has_mixed_collators = collators.size() > 1;
  if (const auto version = mirror.find(key::kVersion); version != mirror.end()) {
    roster->version = ClusterVersion{parse_integer<std::uint32_t>(version->second.value).value_or(UINT32_MAX)};
  }
  return roster;
}

}  // namespace

void Directory::take(Listing changes) {
  changes.merge(unobserved_);
  unobserved_ = changes;
  std::unique_lock lock(mutex_);
  bool has_new_roster = false;
  for (const auto& [name, stored] : changes) {
    mirror_[name] = stored;
    if (stored.version == 0) mirror_.erase(name);
    has_new_roster =
        has_new_roster || name.starts_with(key::kNodes) || name.starts_with(key::kMembers) || name == key::kVersion;
  }
  if (has_new_roster) roster_ = roster_of(mirror_);
  lock.unlock();
  observer_(changes);
  unobserved_.clear();
  lock.lock();
  ++change_count_;
  if (changes.contains(key::kChanged)) revision_ = changes.at(key::kChanged).revision;
}

std::shared_ptr<const Roster> Directory::roster() const {
  const std::lock_guard lock(mutex_);
  return roster_;
}

EtcdValue Directory::find(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = mirror_.find(key);
  return found == mirror_.end() ? EtcdValue{} : found->second;
}

Listing Directory::list(const std::string& prefix) const {
  const std::lock_guard lock(mutex_);
  return {mirror_.lower_bound(prefix), mirror_.lower_bound(key_after_prefix(prefix).value())};
}

Directory::Extent Directory::extent_of(const std::string& prefix) const {
  const std::lock_guard lock(mutex_);
  Extent extent;
  auto at = mirror_.lower_bound(prefix);
  for (; at != mirror_.end() && at->first.starts_with(prefix); ++at) {
    ++extent.keys;
    extent.bytes += at->second.value.size();
  }
  if (extent.keys > 0) extent.last_key = std::prev(at)->first;
  return extent;
}

void Directory::update(const std::string& key, const std::function<bool(std::optional<std::string>&)>& change) {
  retry_races([&] {
    auto stored = find(key);
    auto value = stored.version > 0 ? std::optional(std::move(stored.value)) : std::nullopt;
    return !change(value) || try_commit({{key, std::move(value), stored.revision}});
  });
}

void Directory::retry_races(const std::function<bool()>& attempt) {
  for (const auto give_up = Clock::now() + kLongestContest; Clock::now() < give_up;) {
    if (attempt()) return;
  }
  throw Error::overloaded();
}

}  // namespace sectional::cluster
