#include "cli/backup/restore_moment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/json/json_writer.hpp"
#include "base/timestamp.hpp"
#include "cli/backup/census.hpp"
#include "cli/backup/frame_sender.hpp"
#include "cli/backup/opened_backup.hpp"
#include "cli/backup/target.hpp"
#include "cli/common/console.hpp"
#include "cli/common/progress_bar.hpp"
#include "storage/shard/shard_snapshot.hpp"

namespace sectional {
namespace {

using backups::History;
using backups::Window;

constexpr std::chrono::minutes kLongestStepBack{1};

std::optional<WallTime> parse_at(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  const auto seconds = parse_timestamp(*text);
  if (!seconds)
    throw Error::bad_request("--at takes a time such as 2026-03-01T10:00:00Z, not " + in_quotes(*text) + ".");
  if (!has_time_zone(*text))
    throw Error::bad_request("--at needs a time of day with its zone. End it with Z for UTC, or as in +02:00.");
  return wall_time(std::llround(*seconds * 1000));
}

bool is_within(const std::vector<Window>& windows, WallTime at) {
  return std::ranges::any_of(windows, [at](const Window& window) { return window.from <= at && at <= window.to; });
}

Error outside_windows(const std::string& name, const std::vector<Window>& windows) {
  if (windows.empty())
    return Error::bad_request("The backup has no whole state of " + in_quotes(name) + ", or files of it are missing.");
  return Error::bad_request("That time is outside the backup's window. It has " + in_quotes(name) + " from " +
                            windows_text(windows) + ".");
}

/// Throws for a damaged record that could concern the database with this uuid, or without one any.
void require_sound_records(const backups::Inventory& inventory, const std::optional<std::string>& uuid) {
  for (const auto& [name, fault] : inventory.faults) {
    const auto owner = std::string(backups::names::pieces(name).at(0));
    if (!uuid || owner == uuid || !inventory.databases.contains(owner)) throw fault;
  }
  if (inventory.heartbeats.empty())
    throw Error::corrupt("The backup is empty, or the files of its folder nodes are missing.");
}

/// Of the databases that have had the name, the newest that has the moment.
Moment find_moment(const backups::Inventory& inventory, const std::string& name, std::optional<WallTime> at,
                   const Scope& partition) {
  std::map<WallTime, const History*, std::greater<>> named;
  for (const auto& [uuid, history] : inventory.databases) {
    if (history.description && history.description->name == name)
      named.emplace(*history.described_at.begin(), &history);
  }
  if (named.empty()) {
    require_sound_records(inventory, std::nullopt);
    throw Error::bad_request("The backup has no database " + in_quotes(name) + ". --source names the one to read.");
  }
  std::vector<Window> all;
  for (const auto& [time, history] : named) {
    require_sound_records(inventory, history->uuid);
    if (partition && !history->description.value().partitioned)
      throw Error::bad_request(in_quotes(name) + " is not partitioned in the backup.");
    const auto hash = partition ? routing_hash(partition->text()) : 0;
    const auto windows = history->windows(partition ? HashRange{hash, hash} : HashRange::all());
    if (!at && windows.empty()) break;
    if (const auto moment = at ? *at : windows.back().to; is_within(windows, moment))
      return {*history, moment, partition};
    all.insert(all.end(), windows.begin(), windows.end());
  }
  throw outside_windows(name, join_windows(std::move(all)));
}

/// Every database that there was at one moment. Without `at`, that is the latest which all of them have.
std::vector<Moment> find_all(const backups::Inventory& inventory, std::optional<WallTime> at) {
  require_sound_records(inventory, std::nullopt);
  std::vector<Window> of_live;
  auto latest = WallTime::max();
  for (const auto& [uuid, history] : inventory.databases) {
    if (const auto windows = history.windows(); !history.deleted_at && !windows.empty()) {
      latest = std::min(latest, windows.back().to);
      of_live.push_back({windows.front().from, windows.back().to});
    }
  }
  if (of_live.empty()) throw Error::bad_request("The backup has no whole database yet.");
  // A database that was created in the backup's last seconds may have only some of its shards there.
  for (const auto last = latest; const auto& [uuid, history] : inventory.databases) {
    if (!history.description || history.deleted_at || !history.windows().empty()) continue;
    const auto before = *history.described_at.begin() - WallTime::duration(1);
    if (history.is_on_its_way(last) && last - before < kLongestStepBack) latest = std::min(latest, before);
  }
  const auto moment = at.value_or(latest);
  if (!is_within(of_live, moment)) throw outside_windows("the server", join_windows(of_live));
  std::map<std::string, std::pair<WallTime, const History*>> by_name;
  for (const auto& [uuid, history] : inventory.databases) {
    if (!history.description || (history.deleted_at && *history.deleted_at <= moment)) continue;
    const auto windows = history.windows();
    const auto& name = history.description->name;
    const auto born = std::min(*history.described_at.begin(), windows.empty() ? WallTime::max() : windows.front().from);
    if (born > moment) continue;
    if (!is_within(windows, moment)) throw outside_windows(name, windows);
    by_name[name] = std::max(by_name[name], std::pair(born, &history));
  }
  std::vector<Moment> moments;
  for (const auto& [name, newest] : by_name) moments.push_back({*newest.second, moment});
  return moments;
}

backups::Description description_of(const backups::Archive& archive, const Moment& moment) {
  const auto& history = moment.history;
  const auto name =
      backups::names::of_record(history.uuid, backups::names::kDescription, history.described_for(moment.at));
  return backups::decode<backups::Description>(archive.read(name));
}

/// Design documents go last, so that their indexes are built once, and not beside the documents' arrival.
void send_state(const Replay& replay, FrameSender& sender) {
  const auto counters = replay.counters();
  ProgressBar progress("Restoring edited documents", counters.documents + counters.deleted,
                       ProgressBar::Unit::documents);
  ReadSnapshot snapshot;
  auto budget = Budget::unlimited();
  budget.read_at(&snapshot);
  std::vector<Mutation> designs;
  std::uint64_t done = 0;
  Sequence last = 0;
  for (const auto state = read_snapshot(replay.store(), HashRange::all(), SnapshotKind::backup, budget);
       auto mutation = state->next();) {
    const auto* revision = std::get_if<RevisionMutation>(&*mutation);
    if (revision != nullptr && std::exchange(last, revision->sequence) != revision->sequence) progress.set(++done);
    const bool is_design = revision != nullptr && is_design_id(revision->id);
    is_design ? designs.push_back(std::move(*mutation)) : sender.add(*mutation);
  }
  sender.finish();
  for (const auto& design : designs) {
    sender.add(design);
    sender.finish();
  }
}

std::uint64_t count_documents(const backups::Archive& archive, const Moment& moment, const Census& census) {
  std::uint64_t count = 0;
  const Replay replay(archive, moment, "Counting", [&](const Mutation& mutation) {
    if (!census.is_whole_document(mutation)) return false;
    count += std::get<RevisionMutation>(mutation).deleted ? 0 : 1;
    return true;
  });
  return count + replay.counters().documents;
}

void restore_database(const backups::Archive& archive, const Moment& moment, const Census& census,
                      const DatabaseOptions& database, const RestoreOptions& options) {
  RestoreTarget target(database, description_of(archive, moment), options.shards);
  if (options.dry_run) {
    return print_line(fmt::format("Would restore {} to {}.",
                                  count_text(count_documents(archive, moment, census), "document"),
                                  target.remote().label()));
  }
  const auto send = [&] {
    FrameSender sender(database);
    const Replay replay(archive, moment, "Restoring", [&](const Mutation& mutation) {
      const bool is_whole = census.is_whole_document(mutation);
      if (is_whole) sender.add(mutation);
      return is_whole;
    });
    send_state(replay, sender);
  };
  target.restore(send, is_replicator_database(database.name) && census.has_revisions());
}

backups::SavedSettings settings_at(const OpenedBackup& backup, WallTime at) {
  const auto& times = backup.inventory.settings_at;
  if (times.empty()) throw Error::corrupt("The backup's file of settings is missing.");
  const auto later = times.upper_bound(at);
  const auto name = backups::names::of_record(backups::names::kServer, backups::names::kSettings,
                                              later == times.begin() ? *later : *std::prev(later));
  return backups::decode<backups::SavedSettings>(backup.archive.read(name));
}

/// An admin that the server has already keeps its password, or the restore could lock itself out.
void restore_settings(Remote& remote, const backups::SavedSettings& settings, bool (*is_wanted)(std::string_view)) {
  const std::string path = "/_node/_local/_config/";
  const auto admins = remote.json_of(remote.send_to_server({"GET", path + "admins"}));
  for (const auto& [name, value] : settings) {
    const auto section = name.substr(0, name.find('/'));
    const auto key = name.substr(section.size() + 1);
    if (!is_wanted(name) || (section == "admins" && JsonView(admins)[key])) continue;
    const auto body = json_string(value);
    const auto reply = remote.send_to_server({"PUT", path + url_encode(section) + '/' + url_encode(key), body});
    if (reply.status == 400) {
      print_message("The setting " + name + " is left as it is: " + remote.failure(reply).reason());
    } else {
      remote.json_of(reply);
    }
  }
}

/// These would slow the restore down or shut it out, so they come after the data.
bool restricts_restore(std::string_view setting) {
  return setting.starts_with("rate_limits/") || setting == "chttpd/authentication_handlers" ||
         setting == "chttpd/config_whitelist";
}

void restore_server(const OpenedBackup& backup, const RestoreOptions& options) {
  const auto moments = find_all(backup.inventory, parse_at(options.at));
  if (moments.empty()) throw Error::bad_request("The server had no database at that time.");
  const auto settings = settings_at(backup, parse_at(options.at).value_or(WallTime::max()));
  const auto database_of = [&](const Moment& moment) {
    auto database = options.database;
    database.name = moment.history.description.value().name;
    return database;
  };
  for (const auto& moment : moments)
    RestoreTarget(database_of(moment), description_of(backup.archive, moment), {}).check();
  Remote remote(database_of(moments.front()));
  std::vector<Census> censuses;
  for (const auto& moment : moments) censuses.emplace_back(backup.archive, moment);
  if (!options.dry_run)
    restore_settings(remote, settings, [](std::string_view name) { return !restricts_restore(name); });
  for (auto census = censuses.begin(); const auto& moment : moments)
    restore_database(backup.archive, moment, *census++, database_of(moment), options);
  if (!options.dry_run) restore_settings(remote, settings, restricts_restore);
  const auto is_shown = [&](const Moment& moment) { return database_of(moment).name != kAuditDatabase; };
  print_line(fmt::format("{} {} and {} to {}, as of {}.", options.dry_run ? "Would restore" : "Restored",
                         count_text(static_cast<std::uint64_t>(std::ranges::count_if(moments, is_shown)), "database"),
                         count_text(settings.size(), "setting"), remote.server_label(),
                         timestamp_text(moments.front().at)));
}

}  // namespace

void restore_moment(const RestoreOptions& options) {
  const auto at = parse_at(options.at);
  const auto partition = options.partition ? Scope(PartitionKey::parse(*options.partition)) : Scope();
  const OpenedBackup backup(options.from);
  if (options.all) return restore_server(backup, options);
  const auto moment = find_moment(backup.inventory, options.source.value_or(options.database.name), at, partition);
  if (partition) {
    restore_partition(options, backup.archive, moment);
  } else {
    RestoreTarget(options.database, description_of(backup.archive, moment), options.shards).check();
    restore_database(backup.archive, moment, Census(backup.archive, moment), options.database, options);
  }
  print_line(fmt::format("That is the state of {}. Read {} of the backup.", timestamp_text(moment.at),
                         count_text(backup.archive.bytes_read(), "byte")));
}

}  // namespace sectional
