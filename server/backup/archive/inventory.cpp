#include "server/backup/archive/inventory.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sectional::backups {
namespace {

History& history_of(Inventory& inventory, std::string_view uuid) {
  const std::string key(uuid);
  return inventory.databases.try_emplace(key, key).first->second;
}

void add_progress(Inventory& inventory, const Progress& progress) {
  auto& known = history_of(inventory, progress.database).chains[progress.chain].progress;
  if (!known || progress.is_beyond(*known)) known = progress;
}

/// Runs `read`, and notes it as the file's fault if that finds damage.
void note_damage(Inventory& inventory, const std::string& name, const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    if (error.cause() != ErrorCause::data_corruption) throw;
    inventory.faults.emplace(name, error);
  }
}

}  // namespace

const std::string& InventoryReader::content_of(const std::string& name) {
  contents_.insert(earlier_contents_.extract(name));
  const auto known = contents_.find(name);
  return known != contents_.end() ? known->second : contents_[name] = archive_.read(name);
}

void InventoryReader::add_record(Inventory& inventory, const std::string& name) {
  const auto pieces = names::pieces(name);
  const auto time = pieces.size() == 3 ? names::time_in(pieces[2]) : std::nullopt;
  if (auto base = Base::of_name(name)) {
    if (base->kind == Base::Kind::resharded) base->sources = decode<std::vector<std::uint32_t>>(content_of(name));
    history_of(inventory, base->database).chains[base->chain].bases.push_back(*base);
  } else if (pieces.size() == 3 && pieces[1] == names::kEnd) {
    add_progress(inventory, decode<Progress>(content_of(name)));
  } else if (time && pieces[1] == names::kSettings) {
    inventory.settings_at.insert(*time);
  } else if (time && pieces[1] == names::kDescription) {
    history_of(inventory, pieces[0]).described_at.insert(*time);
  } else if (time && pieces[1] == names::kDeleted) {
    content_of(name);
    auto& deleted_at = history_of(inventory, pieces[0]).deleted_at;
    deleted_at = std::max(deleted_at, time);
  } else {
    throw Error::corrupt("The file " + archive_.server() + '/' + excerpt(name) + " is not this backup's.");
  }
}

Inventory InventoryReader::read() {
  const std::lock_guard lock(mutex_);
  earlier_contents_.merge(contents_);
  contents_.clear();
  Inventory inventory;
  // The heartbeats come first, so that the catalog has all that they rely on.
  for (const auto& file : archive_.list(names::kNodes)) {
    note_damage(inventory, file.name, [&] {
      if (const auto text = archive_.find(file.name)) inventory.heartbeats[file.name] = decode<Heartbeat>(*text);
    });
  }
  for (const auto& file : archive_.list(names::kCatalog))
    note_damage(inventory, file.name, [&] { add_record(inventory, file.name); });
  for (const auto& [name, heartbeat] : inventory.heartbeats) {
    for (const auto& [id, progress] : heartbeat.chains) add_progress(inventory, progress);
  }

  for (auto& [uuid, history] : inventory.databases) {
    for (const auto& [name, heartbeat] : inventory.heartbeats) {
      const auto newest = heartbeat.described.find(uuid);
      // A description that a heartbeat names must be read, so that its loss does not bring an older one back.
      if (newest != heartbeat.described.end() && !history.deleted_at &&
          history.described_at.lower_bound(newest->second) == history.described_at.end() && !history.chains.empty())
        history.described_at.insert(newest->second);
    }
    for (auto& [id, chain] : history.chains) {
      std::ranges::sort(chain.bases, {}, &Base::time);
      // A database is back if its server's folder has been put back from before the deletion.
      const auto& progress = chain.progress;
      if (history.deleted_at && progress && !progress->has_ended && progress->until > *history.deleted_at)
        history.deleted_at.reset();
    }
    if (history.described_at.empty()) continue;
    const auto name = names::of_record(uuid, names::kDescription, *history.described_at.rbegin());
    note_damage(inventory, name, [&] { history.description = decode<Description>(content_of(name)); });
  }
  earlier_contents_.clear();
  return inventory;
}

std::vector<std::pair<Segment, std::uint64_t>> segments_for(const Archive& archive, const Base& base,
                                                            const Progress& progress, WallTime at) {
  using Listed = std::pair<Segment, std::uint64_t>;
  std::multimap<LogPoint, Listed> by_start;
  std::map<LogPoint, Listed> by_end;
  const auto folder = names::of_chain(base.database, base.chain);
  for (const auto& file : archive.list(folder)) {
    const auto segment = Segment::of_name(file.name);
    if (!segment || segment->last.position <= base.position) continue;
    by_start.emplace(segment->after, Listed(*segment, file.bytes));
    // Two primaries may have sent the same entries in different segments.
    const auto [same_end, is_new] = by_end.try_emplace(segment->last, *segment, file.bytes);
    if (segment->after < same_end->second.first.after) same_end->second = {*segment, file.bytes};
  }
  // A segment that the chain's end does not lead back to may be of a history that was rolled back. It is taken only if
  // a later one is missing.
  std::map<LogPoint, Listed> sure;
  for (auto found = by_end.find(progress.reached); found != by_end.end();
       found = by_end.find(found->second.first.after))
    sure.emplace(found->second.first.after, found->second);

  std::vector<Listed> path;
  const auto next_after = [&](std::uint64_t position) -> const Listed* {
    const auto next_in = [&](const auto& segments) -> const Listed* {
      const auto later = segments.lower_bound({position + 1, WallTime::min()});
      const auto* found = later == segments.begin() ? nullptr : &std::prev(later)->second;
      return found != nullptr && found->first.last.position > position ? found : nullptr;
    };
    const auto* found = next_in(sure);
    return found != nullptr ? found : next_in(by_start);
  };
  for (LogPoint point{base.position}; point.position < progress.reached.position && point.time <= at;) {
    const auto* next = next_after(point.position);
    if (next == nullptr) {
      throw Error::corrupt("A file of the backup is missing: " + archive.server() + '/' + folder +
                           " has no log after entry " + std::to_string(point.position) + ".");
    }
    point = path.emplace_back(*next).first.last;
  }
  return path;
}

}  // namespace sectional::backups
