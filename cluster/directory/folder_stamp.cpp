#include "cluster/directory/folder_stamp.hpp"

#include <spdlog/spdlog.h>

#include "base/text.hpp"
#include "cluster/directory/entries.hpp"

namespace sectional::cluster {

std::uint64_t FolderStamp::count_in_etcd() const {
  return parse_integer<std::uint64_t>(directory_.find(key::of(key::kStamps, self_)).value).value_or(0);
}

void FolderStamp::distrust_replicas() const {
  std::vector<std::string> names;
  for (const auto& [name, stored] : directory_.list(key::kDatabases)) {
    names.push_back(name.substr(key::kDatabases.size()));
  }
  change_entries(directory_, names, [this](DatabaseEntry& entry) {
    bool has_replicas = false;
    for (auto* shards : {&entry.shards, &entry.new_shards}) {
      for (auto& shard : *shards) {
        if (shard.config.replica_on(self_) == nullptr) continue;
        // Even if the replica is out of sync already, a new version fails any pending proposal to mark it in sync.
        shard.config = shard.config.with_out_of_sync(self_);
        has_replicas = true;
      }
    }
    return has_replicas;
  });
}

void FolderStamp::advance_locked() {
  const StampRecord next{std::max(stamp_.count, count_in_etcd()) + 1};
  store_.set_stamp(next);
  stamp_ = next;
  if (!directory_.try_commit({{key::of(key::kStamps, self_), std::to_string(next.count)}})) throw Error::overloaded();
}

void FolderStamp::open() {
  const std::lock_guard lock(mutex_);
  if (stamp_.count < count_in_etcd()) {
    spdlog::warn(
        "This data folder is older than the one that this node last ran on. Its copies catch up from other nodes "
        "before they serve. A shard that has no other copy goes on without its later writes.");
    distrust_replicas();
  }
  advance_locked();
  is_open_ = true;
}

void FolderStamp::advance() {
  const std::lock_guard lock(mutex_);
  advance_locked();
}

void FolderStamp::close() {
  const std::lock_guard lock(mutex_);
  if (is_open_) store_.set_stamp({stamp_.count, true});
}

}  // namespace sectional::cluster
