#include "cluster/directory/entries.hpp"

#include "cluster/directory/paged_etcd.hpp"
#include "model/not_found.hpp"

namespace sectional::cluster {
namespace {

/// Entries are committed soon after they are read, so that few lose a race.
constexpr std::size_t kMostReadAtOnce = 64;

bool change_value(std::optional<std::string>& value, const ChangeEntry& change) {
  if (!value) return false;
  auto entry = decode_record<DatabaseEntry>(*value);
  if (!change(entry)) return false;
  value = encode_record(entry);
  return true;
}

}  // namespace

void change_entry(Directory& directory, const std::string& name, const std::string& uuid, const ChangeEntry& change) {
  directory.update(key::kDatabases + name, [&](std::optional<std::string>& value) {
    if (!value) throw no_such_database();
    return change_value(value, [&](DatabaseEntry& entry) {
      if (entry.record.uuid != uuid) throw no_such_database();
      return change(entry);
    });
  });
}

void change_entries(Directory& directory, const std::vector<std::string>& names, const ChangeEntry& change) {
  for (auto name = names.begin(); name != names.end();) {
    std::vector<Put> puts;
    for (; name != names.end() && puts.size() < kMostReadAtOnce; ++name) {
      auto stored = directory.find(key::kDatabases + *name);
      Put put{key::kDatabases + *name, std::move(stored.value), stored.revision};
      if (stored.version > 0 && change_value(put.value, change)) puts.push_back(std::move(put));
    }
    for (const auto& group : into_transactions(std::move(puts))) {
      if (directory.try_commit(group)) continue;
      for (const auto& put : group) {
        directory.update(put.key, [&](std::optional<std::string>& value) { return change_value(value, change); });
      }
    }
  }
}

}  // namespace sectional::cluster
