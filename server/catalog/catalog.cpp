#include "server/catalog/catalog.hpp"

#include "base/crypto/crypto.hpp"
#include "cluster/directory/planner.hpp"
#include "config/settings.hpp"
#include "model/not_found.hpp"
#include "server/catalog/superseded.hpp"
#include "server/peers/commit_notifier.hpp"
#include "server/peers/messenger.hpp"
#include "server/rights/security.hpp"

namespace sectional {

namespace {

/// Throws `not_found` unless the stored entry is that of this very database.
cluster::DatabaseEntry entry_in(const cluster::EtcdValue& stored, const Database& database) {
  if (stored.version == 0) throw no_such_database();
  auto entry = cluster::decode_record<cluster::DatabaseEntry>(stored.value);
  if (entry.record.uuid != database.uuid()) throw no_such_database();
  return entry;
}

}  // namespace

void check_shard_count(std::uint64_t count, const Settings& settings) {
  if (count == 0 || count > settings.max_q()) {
    throw Error::bad_request("The `q` value should be an integer from 1 to " + std::to_string(settings.max_q()) + ".")
        .because(ErrorCause::shard_limit);
  }
}

Catalog::Catalog(const cluster::Context& context) : context_(context), events_(context.time) {}

const TimeSource& Catalog::time() const {
  return context_.time;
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

std::vector<std::shared_ptr<Database>> Catalog::list_shown(const KeyRange& names) const {
  auto shown = list(names);
  std::erase_if(shown, [](const auto& database) { return database->name() == kAuditDatabase; });
  return shown;
}

void Catalog::ensure(const NewDatabase& wanted) {
  try {
    if (!find(wanted.name)) create(wanted);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::precondition_failed) throw;
  }
}

void Catalog::create(const NewDatabase& wanted) {
  const auto& settings = context_.settings;
  check_database_name(wanted.name);
  if (wanted.partitioned && wanted.name.starts_with('_'))
    throw Error::bad_request("Cannot partition a system database");
  check_shard_count(wanted.shards, settings);
  const auto copies = wanted.copies.value_or(settings.default_n());
  if (copies == 0) throw Error::bad_request("The `n` value should be a positive integer.");
  const bool is_global = wanted.global_by_default.value_or(settings.default_index_scope.is("global"));
  const DatabaseRecord record{wanted.name, random_uuid(), time().seconds_since_1970(), wanted.partitioned,
                              wanted.partitioned && !is_global};
  bool is_free = false;
  context_.directory.update(cluster::key::kDatabases + record.name, [&](std::optional<std::string>& value) {
    if (is_free = !value; !is_free) return false;
    cluster::DatabaseEntry entry{.record = record, .replicas = copies, .designs = ""};
    entry.born = entry.changed = time().wall();
    entry.shards =
        new_shards(entry, even_ranges(static_cast<std::uint32_t>(wanted.shards)), *context_.directory.roster());
    value = encode_record(entry);
    return true;
  });
  context_.messenger.barrier();
  if (is_free) return;
  throw Error(ErrorKind::precondition_failed, "file_exists",
              "The database could not be created, the file already exists.");
}

void Catalog::drop(Database& database) {
  auto& directory = context_.directory;
  const auto name = cluster::key::kDatabases + database.name();
  cluster::Directory::retry_races([&] {
    const auto stored = directory.find(name);
    entry_in(stored, database);
    return directory.try_commit({{name, std::nullopt, stored.revision},
                                 {cluster::key::kTimelines + database.uuid()},
                                 {cluster::key::kSecurity + database.uuid()},
                                 {cluster::key::kPolicies + database.uuid()}});
  });
  context_.messenger.barrier();
}

void Catalog::change_described(Database& database, const ChangeDescribed& change) {
  auto& directory = context_.directory;
  const auto name = cluster::key::kDatabases + database.name();
  cluster::Directory::retry_races([&] {
    const auto stored = directory.find(name);
    auto entry = entry_in(stored, database);
    entry.changed = time().wall();
    cluster::SupersededRecord superseded{entry.changed, entry.record.limits};
    auto puts = change(entry, superseded);
    // Nodes read the security object and the policies again when the entry changes.
    puts.push_back({name, encode_record(entry), stored.revision});
    if (!context_.settings.backup_destination().empty()) {
      if (auto kept = put_superseded(directory, database.uuid(), superseded)) puts.push_back(std::move(*kept));
    }
    return directory.try_commit(std::move(puts));
  });
}

void Catalog::change_security(Database& database, const std::function<std::string(const std::string&)>& change) {
  const auto key = cluster::key::kSecurity + database.uuid();
  change_described(database, [&](cluster::DatabaseEntry& entry, cluster::SupersededRecord& superseded) {
    const auto in_entry = std::exchange(entry.record.security, {});
    const auto& before = superseded.security.emplace(in_entry.empty() ? context_.directory.find(key).value : in_entry);
    return std::vector<cluster::Put>{{key, change(before)}};
  });
}

void Catalog::change_policies(Database& database, const std::function<void(cluster::PolicyRecord&)>& change,
                              const std::vector<cluster::Put>& also) {
  // etcd takes 1.5 MB in a request, and the database's entry and the earlier policies go with it.
  constexpr std::size_t kMostPolicyBytes = 512 * 1024;
  const auto key = cluster::key::kPolicies + database.uuid();
  change_described(database, [&](cluster::DatabaseEntry& /*entry*/, cluster::SupersededRecord& superseded) {
    const auto& before = superseded.policies.emplace(context_.directory.find(key).value);
    auto record = before.empty() ? cluster::PolicyRecord{} : cluster::decode_record<cluster::PolicyRecord>(before);
    change(record);
    auto encoded = encode_record(record);
    if (encoded.size() > kMostPolicyBytes) {
      throw Error::too_large(
          "The partitions that a database's _quotas lists take at most 512 KiB. Leave more of them to its default.");
    }
    auto puts = also;
    puts.push_back({key, std::move(encoded)});
    return puts;
  });
  context_.messenger.barrier();
}

void Catalog::move_security(Database& database) {
  change_security(database, [](const std::string& stored) { return stored; });
}

void Catalog::complete_events(Budget& budget) const {
  context_.notifier.catch_up(budget);
}

void Catalog::set_limit(Database& database, std::uint64_t HistoryLimits::* field, std::uint64_t limit) {
  change_described(database, [&](cluster::DatabaseEntry& entry, cluster::SupersededRecord& /*superseded*/) {
    entry.record.limits.*field = limit;
    return std::vector<cluster::Put>();
  });
  context_.messenger.barrier();
}

void Catalog::set_security(Database& database, const Security& security, std::string_view if_match) {
  // etcd takes 1.5 MB in a request, and the database's entry and the earlier object go with it.
  constexpr std::size_t kMostSecurityBytes = 512 * 1024;
  if (!context_.is_standalone && security.json().size() > kMostSecurityBytes)
    throw Error::too_large("In a cluster, a security object has at most 512 KiB.");
  change_security(database, [&](const std::string& before) {
    const auto stored = before.empty() ? Security::kAdminsOnly : std::string_view(before);
    if (!if_match.empty() && if_match != "*" && if_match.find(security_etag(stored)) == std::string_view::npos) {
      throw Error(ErrorKind::precondition_failed, "precondition_failed",
                  "The security object has changed since you read it. Read it again.");
    }
    return std::string(security.json());
  });
  context_.messenger.barrier();
}

void Catalog::add(const std::shared_ptr<Database>& database, DatabaseEvents::Kind event) {
  const std::lock_guard lock(mutex_);
  databases_[database->name()] = database;
  if (database->name() == kAuditDatabase) return;
  subscriptions_[database->name()] = events_.follow(database->name(), database->signal());
  events_.record(database->name(), event);
}

void Catalog::remove(const std::shared_ptr<Database>& database) {
  database->shared()->is_deleted = true;
  {
    const std::lock_guard lock(mutex_);
    databases_.erase(database->name());
    subscriptions_.erase(database->name());
  }
  database->signal().close();
  events_.record(database->name(), DatabaseEvents::Kind::deleted);
}

void Catalog::retire(RetiredReplica replica) {
  const std::lock_guard lock(retired_mutex_);
  retired_.push_back(std::move(replica));
}

std::vector<RetiredReplica> Catalog::take_retired() {
  const std::lock_guard lock(retired_mutex_);
  return std::exchange(retired_, {});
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
