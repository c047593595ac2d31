#include <catch2/catch.hpp>

#include <fstream>
#include <thread>

#include "base/error.hpp"
#include "storage/engine/data_folder.hpp"
#include "storage/engine/reader.hpp"
#include "storage/engine/store_stats.hpp"
#include "storage/shard/records.hpp"
#include "tests/support/temporary_folder.hpp"

namespace sectional {
namespace {

TEST_CASE("a data folder of a newer format is refused") {
  const TemporaryFolder folder;
  REQUIRE_NOTHROW(DataFolder(folder.path));
  std::ofstream(folder.path / "FORMAT") << kFormatVersion + 1;
  REQUIRE_THROWS_WITH(DataFolder(folder.path), Catch::Contains("newer than this build"));
}

TEST_CASE("a record whose attachment stubs are malformed is reported as damaged") {
  const std::string stubs = GENERATE(R"({"f":{"revpos":1,"length":3}})", R"({"f":{}})", R"({\\"})");
  DocumentRecord record{1, {}, R"({"_attachments":)" + stubs + "}"};
  record.tree.merge({1, {"a"}}, false, 0);
  REQUIRE_THROWS_AS(DocumentRecord::decode(record.encode()), Error);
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

TEST_CASE("batches that erase a range among their puts commit side by side") {
  const TemporaryFolder folder;
  Engine engine(folder.path, 64 << 20);
  std::vector<std::jthread> writers;
  for (const char name : std::string_view("abcd")) {
    writers.emplace_back([&engine, name] {
      for (int round = 100; round < 200; ++round) {
        Batch batch(engine);
        const auto key = [&](int of_round, char last) { return name + std::to_string(of_round) + last; };
        batch.put(Family::history, key(round, 'm'), "");
        batch.erase_range(Family::history, {key(round - 1, 'a'), key(round - 1, 'z')});
        batch.put(Family::history, key(round, 'n'), "");
        batch.commit(Durability::synced);
      }
    });
  }
  writers.clear();

  auto budget = Budget::unlimited();
  Reader reader(engine, budget);
  Cursor cursor(reader, Family::history, "a");
  std::string left;
  for (cursor.seek(KeyRange::all()); cursor.next();) left += cursor.key();
  REQUIRE(left == "199m199n");
}

TEST_CASE("the cache's capacity follows the data's size without compression, within the budget") {
  constexpr std::uint64_t kMiB = 1 << 20;
  const auto [memory, most] = GENERATE(table<std::uint64_t, std::uint64_t>({{4096, 532}, {520, 520}}));
  const TemporaryFolder folder;
  std::optional<Engine> engine(std::in_place, folder.path, memory * kMiB);
  const auto capacity = [&] { return read_store_stats(*engine).cache_capacity / kMiB; };
  const auto change_keys = [&](bool erases) {
    Batch batch(*engine);
    for (int number = 0; number < 20; ++number) {
      const auto key = std::to_string(100 + number);
      erases ? batch.erase(Family::documents, key) : batch.put(Family::documents, key, std::string(kMiB, 'x'));
    }
    batch.commit(Durability::synced);
    std::atomic<bool> cancelled = false;
    engine->compact(Family::documents, "1", cancelled);
  };
  REQUIRE(capacity() == 512);
  change_keys(false);
  REQUIRE(capacity() == most);
  engine.emplace(folder.path, memory * kMiB);
  REQUIRE(capacity() == most);
  change_keys(true);
  REQUIRE(capacity() == 512);
}

}  // namespace
}  // namespace sectional
