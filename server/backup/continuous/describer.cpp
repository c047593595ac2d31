#include "server/backup/continuous/describer.hpp"

#include "config/config.hpp"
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
  if (known.compared == entry.changed) return known.written;
  const auto now = database.time().wall();
  const auto policies = database.policies();
  Description description{database.name(),
                          database.partitioned(),
                          database.partitioned() && !database.partitioned_by_default(),
                          entry.shards.size(),
                          entry.replicas,
                          std::string(database.security()->json()),
                          std::to_string(entry.record.limits.revisions),
                          std::to_string(entry.record.limits.purges),
                          policies->expiry_json(),
                          policies->auto_purge_json(),
                          policies->quotas_json()};
  if (description != known.description) {
    // The policies may be newer than `entry`, and must not be dated before they were set.
    const auto changed = std::max(entry.changed, database.shared()->routes()->entry.changed);
    const auto time = changed > known.written ? changed : std::max(now, known.written + WallTime::duration(1));
    archive_.write(names::of_record(database.uuid(), names::kDescription, time), encode(description));
    known = {{}, time, std::move(description)};
  }
  if (now > entry.changed + kSettleTime) known.compared = entry.changed;
  return known.written;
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
