#include "cluster/directory/local_directory.hpp"

#include <utility>

namespace sectional::cluster {

namespace {

/// Whether a put only frees locks in a database's entry, which the next start would do anyway.
bool only_unlocks(const Put& put, const EtcdValue& old) {
  if (!put.key.starts_with(key::kDatabases) || !put.value || old.version == 0) return false;
  auto before = decode_record<DatabaseEntry>(old.value);
  auto after = decode_record<DatabaseEntry>(*put.value);
  if (!after.design_writer) before.end_design_write();
  before.end_resharding();
  after.end_resharding();
  return encode_record(before) == encode_record(after);
}

}  // namespace

LocalDirectory::LocalDirectory(CatalogStore& store, const CatalogStore::Mirror& keys, const NodeRecord& self)
    : store_(store) {
  const auto add = [this](const std::string& name, std::string value) {
    first_[name] = {std::move(value), last_revision_, 1};
  };
  for (const auto& [name, value] : keys) add(name, value);
  // These three are never stored, so the folder can still found a cluster.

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
  for (const auto& put : puts) {
    const auto old = find(put.key);
    if (put.expected && put.expected != old.revision) return false;
    changes[put.key] = put.value ? EtcdValue{*put.value, last_revision_ + 1, old.version + 1} : EtcdValue{};
    stored[put.key] = put.value;
  }
  try {
    store_.change_mirror(stored, Durability::synced);
  } catch (const Error&) {
    // Otherwise a full disk would leave writes paused, even the deletions that make room.
    if (!std::ranges::all_of(puts, [this](const Put& put) { return only_unlocks(put, find(put.key)); })) throw;
  }
  ++last_revision_;
  take(std::move(changes));
  return true;
}

}  // namespace sectional::cluster
