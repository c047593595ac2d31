#include "tests/simulation/flaws.hpp"

#include "server/catalog/database.hpp"
#include "server/peers/shared_database.hpp"
#include "storage/catalog/catalog_store.hpp"

namespace sectional::simulation {
namespace {

Flaw active_flaw = Flaw::none;

}  // namespace

void put_back(Flaw flaw) {
  active_flaw = flaw;
}

void on_old_folder(const std::filesystem::path& folder) {
  if (active_flaw != Flaw::believes_old_folders) return;
  constexpr std::uint64_t kMemory = 8 << 20;
  constexpr std::uint64_t kLaterThanAnyStart = 1000;
  Engine engine(folder / "store", kMemory);
  CatalogStore(engine).set_stamp({kLaterThanAnyStart, true});
}

// The linker sends the calls of `Database::settled` to the second function, and gives the real one the first name.
Sequence real_settled(const Database* database, Budget& budget) __asm__("__real_" SETTLED_SYMBOL);
Sequence flawed_settled(const Database* database, Budget& budget) __asm__("__wrap_" SETTLED_SYMBOL);

Sequence flawed_settled(const Database* database, Budget& budget) {
  static cluster::ShardNumber last_begun{};
  const auto routes = database->shared()->routes();
  const auto& entry = routes->entry;
  // Only a resharding reads without a deadline, and it pauses writes for its first read.
  const bool begins_resharding =
      entry.is_paused && budget.deadline() == Deadline::max() &&
      std::exchange(last_begun, entry.new_shards.front().number) != entry.new_shards.front().number;
  return active_flaw == Flaw::unsettled_resharding && begins_resharding ? 0 : real_settled(database, budget);
}

}  // namespace sectional::simulation
