#include "server/reshard/auto_splitter.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "config/settings.hpp"
#include "server/lifecycle/own_edits.hpp"
#include "server/replica/replica_data.hpp"

namespace sectional {
namespace {

constexpr std::chrono::minutes kFullLookInterval{1};
constexpr std::chrono::minutes kSplitWarningInterval{10};
constexpr std::int64_t kSecondsAfterFailedSplit = 3600;
/// A split copies the whole shard, so it must be able to part at least one in this many bytes from the largest
/// partition.
constexpr std::uint64_t kBytesForOneParted = 10;

/// The shard's bytes, if it is past the limit and splitting it would help.
std::optional<std::uint64_t> excess_of(cluster::ReplicaData& shard, std::uint64_t limit) {
  auto budget = Budget::unlimited();
  const auto counters = shard.counters(Scope(), budget);
  const auto bytes = counters.active_bytes;
  if (bytes <= limit || counters.documents + counters.deleted < 2 || shard.range().first == shard.range().last)
    return std::nullopt;
  if (counters.partitions.known == 1) return std::nullopt;
  auto rest = bytes;
  for (const auto& largest : shard.partitions({PartitionOrder::bytes, 1}, budget))
    rest -= std::min(rest, largest.counters.active_bytes);
  return rest > limit || rest >= bytes / kBytesForOneParted ? std::optional(bytes) : std::nullopt;
}

}  // namespace

std::vector<std::shared_ptr<Database>> AutoSplitter::due_databases(std::uint64_t limit) {
  auto names = std::exchange(splitting_, {});
  for (const auto& event : catalog_.events().after(seen_event_, SIZE_MAX)) {
    names.insert(event.database);
    seen_event_ = event.sequence;
  }
  if (std::exchange(seen_limit_, limit) != limit || context_.time.now() >= next_full_look_) {
    next_full_look_ = context_.time.now() + kFullLookInterval;
    return catalog_.list_shown();
  }
  std::vector<std::shared_ptr<Database>> due;
  for (const auto& name : names) {
    if (auto database = catalog_.find(name)) due.push_back(std::move(database));
  }
  return due;
}

bool AutoSplitter::has_job(const Database& database, HashRange range) const {
  return std::ranges::any_of(queue_.jobs(), [&](const ReshardJob& job) {
    const bool has_just_failed =
        job.state == ReshardState::failed &&
        job.history.back().time + kSecondsAfterFailedSplit > context_.time.seconds_since_1970();
    return job.uuid == database.uuid() && job.source.overlaps(range) && (!job.has_ended() || has_just_failed);
  });
}

void AutoSplitter::split(const Database& database, HashRange range, std::uint64_t bytes) {
  try {
    if (context_.engine.spare_bytes() < bytes)
      throw Error::unavailable("The disk has no room for a second copy of it.");
    queue_.split(database, range);
    splitting_.insert(database.name());
    spdlog::info("splitting the shard {} of {}, which holds {} bytes", range.text(), database.name(), bytes);
  } catch (const Error& error) {
    if (context_.time.now() < next_warning_) return;
    next_warning_ = context_.time.now() + kSplitWarningInterval;
    spdlog::warn("the shard {} of {} is past cluster/auto_split_bytes, and cannot be split: {}", range.text(),
                 database.name(), error.what());
  }
}

void AutoSplitter::look() {
  const auto limit = context_.settings.auto_split_bytes();
  if (limit == 0) return void(seen_limit_ = 0);
  for (const auto& database : due_databases(limit)) {
    if (database->is_resharding()) {
      splitting_.insert(database->name());
      continue;
    }
    for (const auto& shard : led_replicas(*database)) {
      const auto bytes = excess_of(*shard, limit);
      if (!bytes) continue;
      has_job(*database, shard->range()) ? void(splitting_.insert(database->name()))
                                         : split(*database, shard->range(), *bytes);
    }
  }
}

}  // namespace sectional
