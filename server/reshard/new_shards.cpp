#include "server/reshard/new_shards.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "cluster/directory/planner.hpp"
#include "server/peers/messenger.hpp"
#include "server/routing/routed_writes.hpp"
#include "server/shard/pending_applies.hpp"

namespace sectional {
namespace {

using cluster::DatabaseEntry;
using cluster::ShardEntry;
using cluster::WriteKind;

cluster::ShardSelection selection_of(const ShardPlace& place) {
  return {place.range, static_cast<cluster::ShardNumber>(place.id)};
}

void switch_shards(DatabaseEntry& entry) {
  auto added = std::exchange(entry.new_shards, {});
  for (auto& shard : added) {
    for (const auto& old : entry.shards) {
      if (old.range.overlaps(shard.range)) shard.sources.push_back(old.number);
    }
  }
  std::erase_if(entry.shards, [&](const ShardEntry& old) {
    return std::ranges::any_of(added, [&](const ShardEntry& shard) { return shard.range.overlaps(old.range); });
  });
  entry.shards.insert(entry.shards.end(), added.begin(), added.end());
  std::ranges::sort(entry.shards, {}, [](const ShardEntry& shard) { return shard.range.first; });
  entry.ticks.move_up();
  // The planner then places all shards again, old and new together.
  entry.placed_for.clear();
}

Error node_was_lost() {
  return Error::unavailable("A node was lost during the resharding.");
}

}  // namespace

NewShards::NewShards(Database& database, const std::vector<HashRange>& ranges)
    : database_(database), self_(database.shared()->self()) {
  std::vector<ShardEntry> reserved;
  database.shared()->change([&](DatabaseEntry& entry) {
    const auto roster = database.shared()->context.directory.roster();
    const auto is_changing = [&](const ShardEntry& shard) {
      return shard.config.successor || !roster->has(shard.config.primary);
    };
    if ((entry.resharder && entry.resharder != self_) || std::ranges::any_of(entry.shards, is_changing)) {
      throw Error::unavailable("The database's shards are changing their primaries.");
    }
    entry.resharder = self_;
    reserved = entry.new_shards = new_shards(entry, ranges, *roster);
    return true;
  });
  layout_ = database.layout_of(reserved, true);
}

NewShards::~NewShards() {
  claim_.unlock();
  try {
    end_stray_resharding(database_);
  } catch (const Error& error) {
    if (!database_.is_deleted())
      spdlog::warn("cannot end the resharding of {} yet: {}", database_.name(), error.what());
  }
}

void NewShards::fill(std::size_t place, std::vector<Mutation> mutations) const {
  apply_and_wait(database_.shared(), selection_of(layout_.places[place]), WriteKind::fill, std::move(mutations));
}

void NewShards::apply(std::size_t place, std::vector<Mutation> mutations, ApplyCallback done) const {
  send_mutations(database_.shared(), selection_of(layout_.places[place]), WriteKind::mutations, std::move(mutations),
                 std::move(done));
}

// A replica starts indexing at its first entry that is not part of a snapshot, so this writes an empty one.
void NewShards::finish_filling() const {
  PendingApplies applying;
  for (std::size_t place = 0; place < layout_.places.size(); ++place) apply(place, {}, applying.callback());
  applying.wait();
}

void NewShards::set_paused(bool is_paused) const {
  database_.shared()->change([&](DatabaseEntry& entry) {
    if (entry.resharder != self_ && is_paused) throw node_was_lost();
    if (entry.resharder != self_ || entry.is_paused == is_paused) return false;
    // No node may still read an old shard once its successor takes writes.
    if (entry.is_paused) database_.shared()->context.messenger.barrier();
    entry.is_paused = is_paused;
    return true;
  });
}

Guard NewShards::pause_writes() const {
  auto pause = undo_with([this] { set_paused(false); });
  set_paused(true);
  PendingApplies drains;
  for (const auto old = database_.layout(); const auto& place : old->places) {
    send_mutations(database_.shared(), selection_of(place), WriteKind::drain, {}, drains.callback());
  }
  drains.wait();
  return pause;
}

void NewShards::commit(const std::function<cluster::Put()>& completion) const {
  auto& directory = database_.shared()->context.directory;
  const auto name = cluster::key::kDatabases + database_.name();
  for (bool is_done = false; !is_done;) {
    const auto stored = directory.find(name);
    if (stored.version == 0 || database_.is_deleted()) throw Error::not_found("The database was deleted.");
    auto entry = cluster::decode_record<DatabaseEntry>(stored.value);
    if (entry.resharder != self_ || !entry.is_paused) throw node_was_lost();
    database_.shared()->context.loans.cover(entry);
    switch_shards(entry);
    entry.changed = database_.time().wall();
    is_done = directory.try_commit({{name, encode_record(entry), stored.revision}, completion()});
  }
}

void end_stray_resharding(Database& database) {
  const auto& shared = *database.shared();
  if (shared.routes()->entry.resharder != shared.self()) return;
  const std::unique_lock lock(database.resharding_mutex(), std::try_to_lock);
  if (!lock) return;
  shared.change([&](DatabaseEntry& entry) {
    if (entry.resharder != shared.self()) return false;
    if (entry.is_paused) shared.context.messenger.barrier();
    entry.end_resharding();
    return true;
  });
}

}  // namespace sectional
