#include "server/reshard/steps.hpp"

#include "cluster/directory/directory.hpp"
#include "server/peers/context.hpp"
#include "server/peers/shared_database.hpp"
#include "server/reshard/shard_copier.hpp"
#include "server/shard/shard.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

/// Writes are paused once the copy is no further behind than this much work.
constexpr auto kShortRound = 50ms;
/// A round of catching up ends after this long, so that writers that outrun the copy get paused.
constexpr auto kLongestRound = 3s;
constexpr auto kLongestPause = 300ms;
/// After this many pauses that were too short to finish, the pauses follow back to back, so that each writer gets only
/// one write between two.
constexpr int kGentleTries = 3;
constexpr auto kPollInterval = 100ms;
/// A database whose indexes keep changing is switched anyway, and builds the newest ones afterwards.
constexpr int kMostIndexPasses = 3;

class Resharding {
 public:
  Resharding(Database& database, const NewShards& targets, ReshardWatcher& watcher)
      : database_(database), targets_(targets), watcher_(watcher), copy_(database, targets) {}

  void run() {
    watcher_.enter(ReshardStep::copying);
    for (bool more = true; more;) {
      check();
      more = copy_.copy_some();
      watcher_.progress(copy_.documents_copied(), copy_.documents());
    }
    targets_.finish_filling();
    for (int pass = 1, tries = 0;;) {
      if (const auto designs = database_.designs(); designs != indexed_ && pass++ <= kMostIndexPasses) {
        watcher_.enter(ReshardStep::indexing);
        indexed_ = designs;
        await_indexes();
        watcher_.enter(ReshardStep::catching_up);
        tries = 0;
      }
      check();
      if (tries == 0) catch_up();
      if (tries++ < kGentleTries) copy_.catch_up(database_.time().now() + kLongestPause);
      const std::lock_guard lock(database_.design_catalog().write_mutex());
      if (database_.designs() != indexed_ && pass <= kMostIndexPasses) continue;
      if (try_to_switch()) return;
    }
  }

 private:
  void check() {
    watcher_.check();
    if (database_.is_deleted()) throw Error::not_found("The database was deleted.");
  }

  /// An index that fails would fail on the old shards too, so it counts as ready.
  void await_indexes() {
    const auto newest = database_.arrival();
    std::vector<Shard*> shards;
    for (const auto& shard : targets_.layout().shards) shards.push_back(shard.get());
    for (const auto& definition : indexed_->definitions()) {
      wait_for_index(shards, definition->id(), newest, [this] { check(); });
    }
  }

  /// Each round copies and indexes what was written during the one before, for as long as the rounds get shorter.
  void catch_up() {
    for (auto before = Clock::duration::max();;) {
      const auto started = database_.time().now();
      do check();
      while (!copy_.catch_up(database_.time().now() + kPollInterval) &&
             database_.time().now() - started < kLongestRound);
      await_indexes();
      const auto took = database_.time().now() - started;
      if (took < kShortRound || took >= std::exchange(before, took)) return;
    }
  }

  bool try_to_switch() {
    const auto started = database_.time().now();
    const auto pause = targets_.pause_writes();
    // The copy must get more time than the writes that were let through took, or it would never gain on them.
    const auto drained = database_.time().now();
    if (!copy_.catch_up(drained + std::max<Clock::duration>(kLongestPause, 2 * (drained - started)))) return false;
    targets_.commit([this] { return watcher_.completion(); });
    return true;
  }

  Database& database_;
  const NewShards& targets_;
  ReshardWatcher& watcher_;
  ShardCopier copy_;
  /// The design documents whose indexes the targets have built.
  std::shared_ptr<const DesignSet> indexed_;
};

}  // namespace

void reshard(Database& database, std::vector<HashRange> ranges, ReshardWatcher& watcher) {
  std::erase_if(ranges, [layout = database.layout()](HashRange range) { return layout->find(range).has_value(); });
  if (ranges.empty()) {
    while (!database.shared()->context.directory.try_commit({watcher.completion()})) watcher.check();
    return;
  }
  const NewShards targets(database, ranges);
  Resharding(database, targets, watcher).run();
}

}  // namespace sectional
