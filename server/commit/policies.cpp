#include "server/commit/policies.hpp"

#include <spdlog/spdlog.h>

#include "query/expiry/expiry_rules.hpp"

namespace sectional {

Policies Policies::decode(std::string_view stored) {
  if (stored.empty()) return {};
  Policies policies{cluster::decode_record<cluster::PolicyRecord>(stored)};
  if (policies.record.expiry_rules.empty() || policies.record.is_expiry_paused) return policies;
  try {
    policies.expiry = std::make_shared<const ExpiryRules>(JsonView(policies.record.expiry_rules));
  } catch (const Error& error) {
    // A node of a later release may have stored them.
    spdlog::error("a database's expiry rules are ignored: {}", error.what());
  }
  return policies;
}

PartitionAccess Policies::access_to(const Scope& partition) const {
  const auto found = partition ? record.access.find(partition->text()) : record.access.end();
  return found == record.access.end() ? PartitionAccess::open : found->second;
}

}  // namespace sectional
