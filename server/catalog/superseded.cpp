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
  const auto kept = directory.list(kSuperseded);
  const auto prefix = kSuperseded + database + '/';
  auto encoded = encode_record(record);
  auto bytes = encoded.size();
  std::uint64_t last = 0;
  for (const auto& [key, stored] : kept) {
    bytes += stored.value.size();
    if (key.starts_with(prefix)) last = parse_integer<std::uint64_t>(key.substr(prefix.size())).value_or(last);
  }
  if (kept.size() >= kMostKept || bytes > kMostKeptBytes) return std::nullopt;
  return cluster::Put{fmt::format("{}{:020}", prefix, last + 1), std::move(encoded)};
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

void remove_superseded(cluster::Directory& directory, std::span<const Superseded> records) {
  try {
    while (!records.empty()) {
      std::vector<cluster::Put> removals;
      for (const auto& one : records.first(std::min(records.size(), kMostRemovedAtOnce)))
        removals.push_back(one.removal);
      records = records.subspan(removals.size());
      if (!directory.try_commit(std::move(removals))) return;
    }
  } catch (const Error& error) {
    spdlog::debug("cannot remove the earlier rights and rules of databases yet: {}", error.what());
  }
}

}  // namespace sectional
