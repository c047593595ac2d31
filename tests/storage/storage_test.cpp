#include <catch2/catch.hpp>

#include <fstream>

#include "model/error.hpp"
#include "storage/data_folder.hpp"
#include "storage/reader.hpp"
#include "tests/support/temporary_folder.hpp"

namespace sectional {
namespace {

TEST_CASE("a data folder of a newer format is refused") {
  const TemporaryFolder folder;
  REQUIRE_NOTHROW(DataFolder(folder.path));
  std::ofstream(folder.path / "FORMAT") << kFormatVersion + 1;
  REQUIRE_THROWS_WITH(DataFolder(folder.path), Catch::Contains("newer than this build"));
}

TEST_CASE("a cursor whose snapshot is released goes on from its row, with newer data") {
  const TemporaryFolder folder;
  Engine engine(folder.path, 8 << 20);
  const auto put = [&](std::string_view keys) {
    Batch batch(engine);
    for (const char key : keys) batch.put(Family::documents, std::string("p") + key, std::string(1, key));
    batch.commit(Durability::logged);
  };
  put("bdf");
  const auto direction = GENERATE(Direction::ascending, Direction::descending);
  auto budget = Budget::unlimited();
  Reader reader(engine, budget, Isolation::snapshot);
  Cursor cursor(reader, Family::documents, "p");
  cursor.seek(KeyRange::all(), direction);
  REQUIRE(cursor.next());
  put("aceg");
  REQUIRE(cursor.next());
  budget.pins().front()->release();
  std::string seen(cursor.value());
  while (cursor.next()) seen += cursor.value();
  REQUIRE(seen == (direction == Direction::ascending ? "defg" : "dcba"));
}

}  // namespace
}  // namespace sectional
