#include "server/commit/policies.hpp"

#include <spdlog/spdlog.h>

#include "base/json/json_writer.hpp"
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

std::string Policies::expiry_json() const {
  return json_object([this](JsonWriter& json) {
    json.key("rules").raw(record.expiry_rules.empty() ? "[]" : record.expiry_rules);
    if (record.is_expiry_paused) json.member("paused", true);
  });
}

std::string Policies::auto_purge_json() const {
  return json_object([this](JsonWriter& json) {
    if (record.tombstone_ttl)
      json.member("deleted_document_ttl", *record.tombstone_ttl).member("checkpoint_ttl", record.checkpoint_ttl);
  });
}

std::string Policies::quotas_json() const {
  return json_object([this](JsonWriter& json) {
    json.key("partitions").begin_object();
    for (const auto& [key, access] : record.access)
      json.key(key).begin_object().member("access", kAccessNames.at(static_cast<std::size_t>(access))).end_object();
    json.end_object();
  });
}

}  // namespace sectional
