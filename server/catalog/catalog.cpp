#include "server/catalog/catalog.hpp"

#include "base/crypto/crypto.hpp"
#include "config/settings.hpp"
#include "model/not_found.hpp"
#include "server/rights/security.hpp"

namespace sectional {

void check_shard_count(std::uint64_t count, const Settings& settings) {
  if (count == 0 || count > settings.max_q()) {
    throw Error::bad_request("The `q` value should be an integer from 1 to " + std::to_string(settings.max_q()) + ".")
        .because(ErrorCause::shard_limit);
  }
}

std::shared_ptr<Database> Catalog::find(std::string_view name) const {
  const std::shared_lock lock(mutex_);
  const auto found = databases_.find(name);
  return found == databases_.end() ? nullptr : found->second;
}

std::shared_ptr<Database> Catalog::at(std::string_view name) const {
  auto database = find(name);
  if (!database) throw no_such_database();
  return database;
}

std::vector<std::shared_ptr<Database>> Catalog::list(const KeyRange& names) const {
  const std::shared_lock lock(mutex_);
  std::vector<std::shared_ptr<Database>> found;
  for (auto at = databases_.lower_bound(names.begin); at != databases_.end() && names.contains(at->first); ++at) {
    found.push_back(at->second);
  }
  return found;
}

void Catalog::create(const NewDatabase& wanted) {
  const auto& settings = services_.settings;
  check_database_name(wanted.name);
  if (wanted.partitioned && wanted.name.starts_with('_'))
    throw Error::bad_request("Cannot partition a system database");
  check_shard_count(wanted.shards, settings);
  const auto copies = wanted.copies.value_or(settings.default_n());
  if (copies == 0) throw Error::bad_request("The `n` value should be a positive integer.");
  const bool is_global = wanted.global_by_default.value_or(settings.default_index_scope.is("global"));
  if (!store_new({wanted.name, random_uuid(), std::time(nullptr), wanted.partitioned, wanted.partitioned && !is_global},
                 static_cast<std::uint32_t>(wanted.shards), copies)) {
    throw Error(ErrorKind::precondition_failed, "file_exists",
                "The database could not be created, the file already exists.");
  }
}

void Catalog::set_limit(Database& database, std::uint64_t HistoryLimits::* field, std::uint64_t limit) {
  update(database, [&](DatabaseRecord& record) { record.limits.*field = limit; });
}

void Catalog::set_security(Database& database, const Security& security, std::string_view if_match) {
  update(database, [&](DatabaseRecord& record) {
    const auto stored = record.security.empty() ? Security::kAdminsOnly : std::string_view(record.security);
    if (!if_match.empty() && if_match != "*" && if_match.find(security_etag(stored)) == std::string_view::npos) {
      throw Error(ErrorKind::precondition_failed, "precondition_failed",
                  "The security object has changed since you read it. Read it again.");
    }
    record.security = security.json();
  });
}

void Catalog::add(const std::shared_ptr<Database>& database, DatabaseEvents::Kind event) {
  const std::lock_guard lock(mutex_);
  subscriptions_[database->name()] = events_.follow(database->name(), database->signal());
  databases_[database->name()] = database;
  events_.record(database->name(), event);
}

void Catalog::remove(Database& database) {
  database.mark_deleted();
  const auto name = database.name();
  const auto kept = at(name);
  {
    const std::lock_guard lock(mutex_);
    databases_.erase(name);
    subscriptions_.erase(name);
  }
  kept->signal().close();
  events_.record(name, DatabaseEvents::Kind::deleted);
}

void Catalog::end_feeds() {
  {
    const std::lock_guard lock(mutex_);
    subscriptions_.clear();
  }
  events_.signal().close();
  for (const auto& database : list()) database->signal().close();
}

}  // namespace sectional
