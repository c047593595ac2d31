#include "cluster/directory/local_directory.hpp"

#include <catch2/catch.hpp>

#include "cluster/directory/entries.hpp"
#include "storage/engine/engine.hpp"
#include "tests/support/temporary_folder.hpp"

namespace sectional::cluster {
namespace {

TEST_CASE("a store that takes no writes lets a standalone node free its locks, and change nothing else") {
  const TemporaryFolder folder;
  DatabaseEntry locked{.record = {"db", "uuid"}, .is_paused = true};
  locked.design_writer = locked.resharder = Member{NodeId{1}, kStandaloneSession};
  {
    Engine engine(folder.path, 8 << 20);
    const CatalogStore store(engine);
  }
  Engine engine(folder.path, 8 << 20, {.read_only = true});
  CatalogStore store(engine);
  LocalDirectory directory(store, {{key::kDatabases + "db", encode_record(locked)}}, {});
  directory.start([](const Listing& /*changes*/) {});
  const auto change = [&](auto edit) {
    change_entry(directory, "db", "uuid", [&](DatabaseEntry& entry) { return edit(entry), true; });
    return decode_record<DatabaseEntry>(directory.find(key::kDatabases + "db").value);
  };

  CHECK_FALSE(change([](DatabaseEntry& entry) { entry.end_resharding(); }).is_paused);
  CHECK_FALSE(change([](DatabaseEntry& entry) { entry.design_writer.reset(); }).design_writer);
  CHECK_THROWS_AS(change([&](DatabaseEntry& entry) { entry.design_writer = locked.design_writer; }), Error);
  CHECK_THROWS_AS(change([](DatabaseEntry& entry) { entry.record.limits.revisions = 5; }), Error);
}

}  // namespace

}  // namespace sectional::cluster
