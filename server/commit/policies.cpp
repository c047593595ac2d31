#include "server/commit/policies.hpp"

#include <spdlog/spdlog.h>

#include "base/json/json_writer.hpp"
#include "query/expiry/expiry_rules.hpp"

namespace sectional {
namespace {

Quota own_quota(const cluster::PolicyRecord& record, const std::string& key) {
  const auto found = record.quotas.find(key);
  return found == record.quotas.end() ? Quota{} : found->second;
}

void put_quota(JsonWriter& json, const Quota& quota, std::optional<PartitionAccess> access) {
  json.begin_object();
  if (quota.requests_per_second) json.member("requests_per_second", *quota.requests_per_second);
  if (quota.max_bytes) json.member("max_bytes", *quota.max_bytes);
  if (access) json.member("access", kAccessNames.at(static_cast<std::size_t>(*access)));
  json.end_object();
}

}  // namespace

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

std::uint64_t Policies::rate_of(const std::string& key) const {
  return own_quota(record, key).requests_per_second.value_or(record.default_quota.requests_per_second.value_or(0));
}

std::uint64_t Policies::size_limit_of(const PartitionKey& partition, std::uint64_t of_server) const {
  const auto quota = own_quota(record, partition.text()).max_bytes.value_or(record.default_quota.max_bytes.value_or(0));
  return quota > 0 ? std::min(quota, of_server) : of_server;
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
  std::map<std::string, std::optional<PartitionAccess>> listed(record.access.begin(), record.access.end());
  for (const auto& [key, quota] : record.quotas) listed.try_emplace(key);
  return json_object([&](JsonWriter& json) {
    if (!record.default_quota.empty()) put_quota(json.key("default"), record.default_quota, std::nullopt);
    json.key("partitions").begin_object();
    for (const auto& [key, access] : listed) put_quota(json.key(key), own_quota(record, key), access);
    json.end_object();
  });
}

std::string Policies::quota_json(const PartitionKey& partition) const {
  std::string text;
  JsonWriter json(text);
  put_quota(json, own_quota(record, partition.text()), access_to(partition));
  return text;
}

}  // namespace sectional
