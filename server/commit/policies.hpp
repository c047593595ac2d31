#pragma once

#include <array>
#include <memory>

#include "cluster/directory/records.hpp"

namespace sectional {

class ExpiryRules;

using cluster::PartitionAccess;
using cluster::Quota;

/// In the order of `PartitionAccess`.
inline constexpr auto kAccessNames = std::to_array<std::string_view>({"open", "read_only", "closed"});

/// A database's `PolicyRecord`, ready for use.
struct Policies {
  cluster::PolicyRecord record;
  /// Null if there are no expiry rules, or they are paused.
  std::shared_ptr<const ExpiryRules> expiry;

  /// `stored` is the directory's value, which is empty for a database without policies. Throws `data_corruption`.
  static Policies decode(std::string_view stored);

  PartitionAccess access_to(const Scope& partition) const;
  /// The requests a second that the partition of this key takes, or 0 for any number.
  std::uint64_t rate_of(const std::string& key) const;
  bool has_rates() const { return record.default_quota.requests_per_second > 0 || !record.quotas.empty(); }
  /// The lower of the partition's quota of bytes and the server's limit.
  std::uint64_t size_limit_of(const PartitionKey& partition, std::uint64_t of_server) const;

  /// The bodies of `_expiry`, `_auto_purge` and `_quotas` that set these policies.
  std::string expiry_json() const;
  std::string auto_purge_json() const;
  std::string quotas_json() const;
  /// The same for `_quotas/{key}`.
  std::string quota_json(const PartitionKey& partition) const;
};

}  // namespace sectional
