#include "server/catalog/superseded.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "base/text.hpp"
#include "cluster/directory/directory.hpp"

namespace sectional {
namespace {

using cluster::key::kSuperseded;

/// For all databases together, so that a destination that stays away does not fill etcd.
constexpr std::size_t kMostKept = 1000;
constexpr std::size_t kMostKeptBytes = 16 << 20;
/// etcd takes 128 operations in a transaction.
constexpr std::size_t kMostRemovedAtOnce = 100;

}  // namespace

std::optional<cluster::Put> put_superseded(const cluster::Directory& directory, const std::string& database,
                                           const cluster::SupersededRecord& record) {
  const auto kept = directory.extent_of(kSuperseded);
  auto encoded = encode_record(record);
  if (kept.keys >= kMostKept || kept.bytes + encoded.size() > kMostKeptBytes) return std::nullopt;
  const auto prefix = kSuperseded + database + '/';
  const auto newest = directory.extent_of(prefix).last_key;
  const auto last = newest.empty() ? 0 : parse_integer<std::uint64_t>(newest.substr(prefix.size())).value_or(0);
  return cluster::Put{fmt::format("{}{:020}", prefix, last + 1), std::move(encoded)};
}

std::size_t count_superseded(const cluster::Directory& directory, const std::string& database) {
  return directory.extent_of(kSuperseded + database).keys;
}

std::vector<Superseded> list_superseded(const cluster::Directory& directory, const std::string& database) {
  std::vector<Superseded> records;
  for (const auto& [key, stored] : directory.list(kSuperseded + database)) {
    records.push_back({key.substr(kSuperseded.size(), key.rfind('/') - kSuperseded.size()),
                       cluster::decode_record<cluster::SupersededRecord>(stored.value),
                       {key, std::nullopt, stored.revision}});
  }
  return records;
}

std::vector<cluster::Put> removals_of(std::span<const Superseded> records) {
  std::vector<cluster::Put> removals;
  for (const auto& one : records) removals.push_back(one.removal);
  return removals;
}

void remove_superseded(cluster::Directory& directory, std::span<const cluster::Put> removals) {
  try {
    while (!removals.empty()) {
      const auto some = removals.first(std::min(removals.size(), kMostRemovedAtOnce));
      if (!directory.try_commit({some.begin(), some.end()})) return;
      removals = removals.subspan(some.size());
    }
  } catch (const Error& error) {
    spdlog::debug("cannot remove the earlier rights and rules of databases yet: {}", error.what());
  }
}

}  // namespace sectional
