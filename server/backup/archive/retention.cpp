#include "server/backup/archive/retention.hpp"

#include <algorithm>

namespace sectional::backups {
namespace {

/// A file that no record leads to may be of an upload in progress, until it is this old.
constexpr std::chrono::hours kLongestUpload{24};

/// Removes all records of a kind that a later one had replaced by `cutoff`.
void remove_replaced(const Archive& archive, const std::string& database, const std::string& kind,
                     const std::set<WallTime>& times, WallTime cutoff) {
  for (auto time = times.begin(); time != times.end() && std::next(time) != times.end() && *std::next(time) <= cutoff;
       ++time)
    archive.remove(names::of_record(database, kind, *time));
}

/// The bases that the moments since `cutoff` need, by their chains' ids.
std::map<std::string, std::vector<const Base*>> needed_bases(const History& history, WallTime cutoff) {
  std::vector<const Chain*> newest_first;
  for (const auto& [id, chain] : history.chains) {
    if (!chain.bases.empty()) newest_first.push_back(&chain);
  }
  std::ranges::sort(newest_first, std::greater(), [](const Chain* chain) { return chain->bases.front().shard; });
  std::map<std::string, std::vector<const Base*>> needed;
  std::set<std::uint32_t> sources;
  for (const auto* chain : newest_first) {
    const auto& progress = chain->progress;
    if (progress && progress->until < cutoff && !sources.contains(progress->shard)) continue;
    for (auto base = chain->bases.rbegin(); base != chain->bases.rend(); ++base) {
      needed[base->chain].push_back(&*base);
      sources.insert(base->sources.begin(), base->sources.end());
      if (progress && base->time <= std::min(cutoff, progress->until) && base->position <= progress->reached.position)
        break;
    }
  }
  return needed;
}

/// Records go before the files that they lead to, so a run that is cut short leaves nothing that seems restorable and
/// is not.
void remove_old_of(const Archive& archive, const History& history, WallTime cutoff, WallTime now) {
  const auto windows = history.windows();
  const bool has_aged_out = history.deleted_at && *history.deleted_at < cutoff;
  if (!has_aged_out && windows.empty()) return;
  if (!has_aged_out) cutoff = std::min(cutoff, windows.back().to);
  auto needed = needed_bases(history, cutoff);
  if (has_aged_out) needed.clear();

  std::set<std::string> old_parts;
  std::set<std::string> needed_parts;
  for (const auto& [id, chain] : history.chains) {
    const auto kept = needed.find(id);
    for (const auto& base : chain.bases) {
      const bool stays = kept != needed.end() && std::ranges::count(kept->second, &base) > 0;
      if (!stays) archive.remove(base.name());
      for (std::uint64_t part = 0; part < base.parts; ++part)
        (stays ? needed_parts : old_parts).insert(base.part_name(part));
    }
    if (kept == needed.end() && chain.progress && chain.progress->has_ended)
      archive.remove(names::of_end(*chain.progress));
  }

  const auto folder = names::kData + '/' + history.uuid;
  for (const auto& file : archive.list(folder)) {
    const auto id = file.name.substr(folder.size() + 1, file.name.rfind('/') - folder.size() - 1);
    const auto kept = needed.find(id);
    const auto chain = history.chains.find(id);
    const auto segment = Segment::of_name(file.name);
    const auto pieces = names::pieces(file.name);
    const auto time = segment ? segment->last.time : pieces.size() == 3 ? names::time_in(pieces[1]) : std::nullopt;
    const bool is_abandoned = time && *time < std::min(cutoff, now - kLongestUpload);
    bool is_old = old_parts.contains(file.name) || (is_abandoned && !needed_parts.contains(file.name));
    if (segment && kept != needed.end()) {
      is_old = segment->last.position <= kept->second.back()->position;
    } else if (segment && chain != history.chains.end()) {
      is_old = is_old || !chain->second.bases.empty();
    }
    if (is_old || has_aged_out) archive.remove(file.name);
  }

  remove_replaced(archive, history.uuid, names::kDescription, history.described_at, cutoff);
  if (!has_aged_out) return;
  for (const auto time : history.described_at)
    archive.remove(names::of_record(history.uuid, names::kDescription, time));
  archive.remove(names::of_record(history.uuid, names::kDeleted, *history.deleted_at));
}

}  // namespace

bool is_obsolete(const Progress& progress, const Inventory& inventory, WallTime cutoff) {
  const auto history = inventory.databases.find(progress.database);
  if (history == inventory.databases.end() || !history->second.chains.contains(progress.chain)) return false;
  const auto& chain = history->second.chains.at(progress.chain);
  return (chain.progress && chain.progress->is_beyond(progress)) || (chain.bases.empty() && progress.until < cutoff);
}

void remove_old_files(const Archive& archive, const Inventory& inventory, WallTime cutoff, WallTime now) {
  // What a damaged record would have said is unknown, so anything may be needed.
  if (!inventory.faults.empty()) throw inventory.faults.begin()->second;
  for (const auto& [uuid, history] : inventory.databases) remove_old_of(archive, history, cutoff, now);
  remove_replaced(archive, names::kServer, names::kSettings, inventory.settings_at, cutoff);
  for (const auto& [name, heartbeat] : inventory.heartbeats) {
    const auto is_done_with = [&](const auto& chain) { return is_obsolete(chain.second, inventory, cutoff); };
    if (heartbeat.expires < cutoff && std::ranges::all_of(heartbeat.chains, is_done_with)) archive.remove(name);
  }
}

}  // namespace sectional::backups
