#include "server/backup/continuous/describer.hpp"

#include <ranges>

#include "cluster/directory/directory.hpp"
#include "config/config.hpp"
#include "server/peers/shared_database.hpp"
#include "server/rights/security.hpp"

namespace sectional::backups {
namespace {

/// A node adopts a changed entry a moment before the security object, so a description is compared again for this long.
constexpr std::chrono::seconds kSettleTime{1};

/// The settings that differ from their defaults, without those of the backup itself.
SavedSettings settings_of(const Config& config) {
  auto values = config.values();
  const auto drop_default = [&](const auto* setting) {
    const auto& spec = setting->spec();
    const auto found = values.find({std::string(spec.section), std::string(spec.key)});
    if (found != values.end() && (found->second == spec.default_text || spec.section == "backup")) values.erase(found);
  };
  std::ranges::for_each(config.settings().all, drop_default);
  std::ranges::for_each(config.settings().texts, drop_default);
  SavedSettings saved;
  for (const auto& [name, value] : values) {
    if (is_shared(name)) saved[name.section + '/' + name.key] = value;
  }
  return saved;
}

/// The parts of a description that a database's admins can change, as the directory stores them.
struct Rules {
  HistoryLimits limits;
  std::string security;
  std::string policies;
  /// The entry's `changed`. It is read last, so that no rule is dated before it was set.
  WallTime changed;

  static Rules of(const Database& database) {
    return {database.limits(), std::string(database.security()->json()), encode_record(database.policies()->record),
            database.shared()->routes()->entry.changed};
  }

  /// Undoes the record's change. A second call does it again.
  void swap_with(cluster::SupersededRecord& record) {
    std::swap(limits, record.limits);
    if (record.security) security.swap(*record.security);
    if (record.policies) policies.swap(*record.policies);
  }
};

Description description_of(const Database& database, const cluster::DatabaseEntry& entry, const Rules& rules) {
  const auto policies = Policies::decode(rules.policies);
  return {database.name(),
          database.partitioned(),
          database.partitioned() && !database.partitioned_by_default(),
          entry.shards.size(),
          entry.replicas,
          rules.security.empty() ? std::string(Security::kAdminsOnly) : rules.security,
          std::to_string(rules.limits.revisions),
          std::to_string(rules.limits.purges),
          policies.expiry_json(),
          policies.auto_purge_json(),
          policies.quotas_json()};
}

/// A database's rules, and the records of the changes that led to them.
std::pair<Rules, std::vector<Superseded>> read_rules(const Database& database) {
  auto& directory = database.shared()->context.directory;
  for (;;) {
    auto changes = list_superseded(directory, database.uuid());
    directory.await_observer();
    auto rules = Rules::of(database);
    if (count_superseded(directory, database.uuid()) == changes.size()) return {std::move(rules), std::move(changes)};
  }
}

}  // namespace

WallTime Describer::describe(const Database& database, const cluster::DatabaseEntry& entry) {
  if (!known_.contains(database.uuid())) {
    const auto& all = inventory_().databases;
    const auto history = all.find(database.uuid());
    const bool has_one = history != all.end() && !history->second.described_at.empty();
    known_[database.uuid()] =
        has_one ? Known{{}, *history->second.described_at.rbegin(), history->second.description} : Known{};
  }
  auto& known = known_[database.uuid()];
  if (known.compared == entry.changed && count_superseded(database.shared()->context.directory, database.uuid()) == 0)
    return known.written;
  const auto now = database.time().wall();
  auto [rules, changes] = read_rules(database);
  const auto write_if_changed = [&](WallTime time) {
    auto description = description_of(database, entry, rules);
    if (description == known.description) return;
    archive_.write(names::of_record(database.uuid(), names::kDescription, time), encode(description));
    known = {{}, time, std::move(description)};
  };
  constexpr WallTime::duration kTick(1);

  // Go back to the rules before the first change, and from there forward, a change at a time.
  for (auto& change : std::views::reverse(changes)) rules.swap_with(change.record);
  if (!known.description && !changes.empty())
    write_if_changed(std::max(changes.front().record.until - kTick, known.written + kTick));
  for (auto change = changes.begin(); change != changes.end(); ++change) {
    rules.swap_with(change->record);
    const auto time = change->record.until;
    const bool is_replaced_at_once = change + 1 != changes.end() && change[1].record.until <= time;
    if (time > known.written && !is_replaced_at_once) write_if_changed(time);
  }
  // A resharding leaves no record, and nor does a change that found no room for one.
  const auto changed = std::max(entry.changed, rules.changed);
  write_if_changed(changed > known.written ? changed : std::max(now, known.written + kTick));
  archived_[database.uuid()] = removals_of(changes);
  if (now > entry.changed + kSettleTime) known.compared = entry.changed;
  return known.written;
}

void Describer::remove_archived(cluster::Directory& directory) {
  std::vector<cluster::Put> removals;
  for (const auto& [uuid, some] : std::exchange(archived_, {}))
    removals.insert(removals.end(), some.begin(), some.end());
  remove_superseded(directory, removals);
}

void Describer::keep_only(const std::map<std::string, WallTime>& databases) {
  std::erase_if(known_, [&](const auto& known) { return !databases.contains(known.first); });
}

void Describer::save_settings(const Config& config, bool is_due, WallTime now) {
  if (!is_due) return settings_.reset();
  if (!settings_) {
    if (const auto& times = inventory_().settings_at; !times.empty()) {
      try {
        settings_ =
            decode<SavedSettings>(archive_.read(names::of_record(names::kServer, names::kSettings, *times.rbegin())));
      } catch (const Error& error) {
        // Newer ones take the place of a damaged record.
        if (error.cause() != ErrorCause::data_corruption) throw;
      }
    }
  }
  auto settings = settings_of(config);
  if (settings == settings_) return;
  archive_.write(names::of_record(names::kServer, names::kSettings, now), encode(settings));
  settings_ = std::move(settings);
}

}  // namespace sectional::backups
