#include "server/write/unique_indexes.hpp"

#include <algorithm>
#include <thread>

#include "server/peers/messenger.hpp"
#include "server/routing/routed_writes.hpp"
#include "server/shard/pending_applies.hpp"

namespace sectional {
namespace {

using Sources = std::vector<std::string>;

constexpr std::chrono::milliseconds kBuildPollInterval{20};

std::string duplicates_once_built(Shard& shard, const std::string& source, Budget& budget) {
  for (;; std::this_thread::sleep_for(kBuildPollInterval)) {
    try {
      return shard.duplicates(source, budget);
    } catch (const IndexBehind&) {
      budget.check();
    }
  }
}

void require_no_duplicates(const Database& database, const Sources& sources, Budget& budget) {
  for (const auto layout = database.layout(); const auto& shard : layout->shards) {
    for (const auto& source : sources) {
      if (const auto found = duplicates_once_built(*shard, source, budget); !found.empty()) {
        throw Error(ErrorKind::conflict, "duplicate_key", "The index cannot be unique. " + found)
            .because(ErrorCause::duplicate_key);
      }
    }
  }
}

/// Returns once every write has committed that a primary checked before it knew the database's entry as it is now.
void await_earlier_writes(const Database& database) {
  database.shared()->context.messenger.barrier();
  PendingApplies applying;
  for (const auto routes = database.shared()->routes(); const auto& shard : routes->entry.shards)
    send_mutations(database.shared(), {shard.range, shard.number}, cluster::WriteKind::mutations, {},
                   applying.callback());
  applying.wait();
}

}  // namespace

void enforce_unique_indexes(Database& database, const DesignSet& after, Budget& budget) {
  Sources added;
  std::ranges::set_difference(after.unique_sources(), database.designs()->unique_sources(), std::back_inserter(added));
  if (added.empty()) return;
  budget.set_deadline(Deadline::max());
  auto& catalog = database.design_catalog();
  // Writes wait for an index that they are checked against, so it is built first.
  catalog.change_entry([&](cluster::DatabaseEntry& entry) { entry.proposed_indexes = added; });
  require_no_duplicates(database, added, budget);
  catalog.change_entry([&](cluster::DatabaseEntry& entry) {
    entry.unique_indexes.insert(entry.unique_indexes.end(), added.begin(), added.end());
    entry.has_unlisted_indexes = true;
  });
  try {
    await_earlier_writes(database);
    require_no_duplicates(database, added, budget);
  } catch (const Error&) {
    catalog.publish(database.designs());
    throw;
  }
}

}  // namespace sectional
