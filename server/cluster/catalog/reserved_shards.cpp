#include "server/cluster/catalog/reserved_shards.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "cluster/directory/planner.hpp"
#include "server/routing/routed_shard.hpp"
#include "server/shard/pending_applies.hpp"

namespace sectional::cluster {
namespace {

class ReservedShards final : public NewShards {
 public:
  ReservedShards(ClusterDatabase& database, const std::vector<HashRange>& ranges) : database_(database) {
    std::vector<ShardEntry> reserved;
    database.change([&](DatabaseEntry& entry) {
      const auto roster = directory_.roster();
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
    for (const auto& shard : reserved) {
      layout_.places.push_back({ShardId{static_cast<std::uint64_t>(shard.number)}, shard.range});
      layout_.shards.push_back(std::make_shared<RoutedShard>(database.shared(), shard.range, shard.number, true));
    }
  }

  ~ReservedShards() override {
    claim_.reset();
    try {
      database_.free_stray_locks();
    } catch (const Error& error) {
      if (!database_.is_deleted())
        spdlog::warn("cannot end the resharding of {} yet: {}", database_.name(), error.what());
    }
  }

  const Layout& layout() const override { return layout_; }

  // A replica starts indexing at its first entry that is not part of a snapshot, so this writes an empty one.
  void define_indexes(const IndexDefinitions& /*definitions*/) override {
    if (std::exchange(is_filled_, true)) return;
    PendingApplies applying;
    for (const auto& shard : layout_.shards) shard->apply({}, applying.callback());
    applying.wait();
  }

  void commit(const SavedJob& job) override {
    const auto name = key::kDatabases + database_.name();
    for (bool is_done = false; !is_done;) {
      const auto stored = directory_.find(name);
      if (stored.version == 0 || database_.is_deleted()) throw Error::not_found("The database was deleted.");
      auto entry = decode_record<DatabaseEntry>(stored.value);
      if (entry.resharder != self_ || !entry.is_paused)
        throw Error::unavailable("A node was lost during the resharding.");
      switch_shards(entry);
      is_done =
          directory_.try_commit({{name, encode_record(entry), stored.revision}, {key::kJobs + job.key, job.json}});
    }
  }

 private:
  static void switch_shards(DatabaseEntry& entry) {
    const auto added = std::exchange(entry.new_shards, {});
    std::erase_if(entry.shards, [&](const ShardEntry& old) {
      return std::ranges::any_of(added, [&](const ShardEntry& shard) { return shard.range.overlaps(old.range); });
    });
    entry.shards.insert(entry.shards.end(), added.begin(), added.end());
    std::ranges::sort(entry.shards, {}, [](const ShardEntry& shard) { return shard.range.first; });
    entry.ticks.move_up();
    // Clearing the sites makes the planner place all shards again, old and new together.
    entry.sites.clear();
  }

  ClusterDatabase& database_;
  Directory& directory_ = database_.shared()->context.directory;
  const Member self_ = database_.self();
  Guard claim_ = database_.claim_resharding();
  Layout layout_;
  bool is_filled_ = false;
};

}  // namespace

std::unique_ptr<NewShards> reserve_shards(ClusterDatabase& database, const std::vector<HashRange>& ranges) {
  return std::make_unique<ReservedShards>(database, ranges);
}

}  // namespace sectional::cluster
