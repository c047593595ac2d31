#include "cluster/directory/local_directory.hpp"

#include <utility>

namespace sectional::cluster {

LocalDirectory::LocalDirectory(CatalogStore& store, const CatalogStore::Mirror& keys, NodeRecord self) : store_(store) {
  const auto add = [this](const std::string& name, std::string value) {
    first_[name] = {std::move(value), last_revision_, 1};
  };
  for (const auto& [name, value] : keys) add(name, value);
  // These three are never stored, so the folder can still found a cluster.
  self.newest_version = kNewestClusterVersion;
  add(key::of(key::kNodes, self.id), encode_record(self));
  add(key::of(key::kMembers, self.id), encode_record(MemberRecord{{self.id, kStandaloneSession}}));
  add(key::kVersion, std::to_string(static_cast<std::uint32_t>(kNewestClusterVersion)));
}

void LocalDirectory::start(Observer observer) {
  const std::lock_guard lock(commit_mutex_);
  observer_ = std::move(observer);
  take(std::exchange(first_, {}));
}

bool LocalDirectory::try_commit(std::vector<Put> puts) {
  const std::lock_guard lock(commit_mutex_);
  CatalogStore::MirrorChanges stored;
  Listing changes;
  for (auto& put : puts) {
    const auto old = find(put.key);
    if (put.expected && put.expected != old.revision) return false;
    changes[put.key] = put.value ? EtcdValue{*put.value, last_revision_ + 1, old.version + 1} : EtcdValue{};
    stored[put.key] = std::move(put.value);
  }
  store_.change_mirror(stored, Durability::synced);
  ++last_revision_;
  take(std::move(changes));
  return true;
}

}  // namespace sectional::cluster
