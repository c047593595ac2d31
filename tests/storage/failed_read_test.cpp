#include <catch2/catch.hpp>

#include <fstream>
#include <set>

#include "base/crypto/crypto.hpp"
#include "base/error.hpp"
#include "storage/engine/erase.hpp"
#include "storage/engine/reader.hpp"
#include "tests/support/temporary_folder.hpp"

namespace sectional {
namespace {

constexpr std::uint64_t kRecordLifetime = 8 << 20;

/// Puts the keys `pa` and `pb` in two files of one level, and returns the files in that order.
std::vector<std::filesystem::path> store_two_files(const std::filesystem::path& folder, std::string_view value = "v") {
  {
    Engine engine(folder, kRecordLifetime);
    for (const auto* key : {"pa", "pb"}) {
      Batch batch(engine);
      batch.put(Family::documents, key, value);
      batch.commit(Durability::synced);
      std::atomic<bool> cancelled = false;
      engine.compact(Family::documents, key, cancelled);
    }
  }
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".sst") files.insert(entry.path());
  }
  REQUIRE(files.size() == 2);
  return {files.begin(), files.end()};
}

std::string scan(Engine& engine, Budget budget, Direction direction, const KeyRange& range = {}) {
  Reader reader(engine, budget);
  Cursor cursor(reader, Family::documents, "p");
  std::string keys;
  for (cursor.seek(range, direction); cursor.next();) keys += cursor.key();
  return keys;
}

TEST_CASE("a brief scan does not take a file that it may not read for the end") {
  const TemporaryFolder folder;
  store_two_files(folder.path, random_bytes(40'000));
  Engine engine(folder.path, kRecordLifetime);
  REQUIRE(scan(engine, Budget::unlimited(), Direction::ascending, KeyRange::only("a")) == "a");
  REQUIRE_THROWS_AS(scan(engine, Budget::brief(Deadline::max()), Direction::ascending), WouldBlock);
  REQUIRE(scan(engine, Budget::unlimited(), Direction::ascending) == "ab");
}

TEST_CASE("recovery stops at a gap in the log, though whole commits follow it") {
  constexpr std::uint64_t kLogBlock = 32 * 1024;
  const TemporaryFolder folder;
  std::filesystem::path log;
  std::uint64_t gap = 0;
  {
    Engine engine(folder.path, kRecordLifetime);
    for (const auto& entry : std::filesystem::directory_iterator(folder.path)) {
      if (entry.path().extension() == ".log") log = entry.path();
    }
    const auto put = [&](const char* key, std::uint64_t size) {
      Batch batch(engine);
      batch.put(Family::documents, key, std::string(size, 'x'));
      batch.commit(Durability::logged);
      return std::filesystem::file_size(log);
    };
    const auto before = put("pa", 10'000);
    gap = put("pb", 10'000);
    const auto framing = gap - before - 10'000;
    REQUIRE(put("pc", kLogBlock - gap - framing) == kLogBlock);
    put("pd", 10);
  }
  std::fstream(log, std::ios::in | std::ios::out | std::ios::binary).seekp(static_cast<std::streamoff>(gap))
      << std::string(kLogBlock - gap, '\0');
  Engine engine(folder.path, kRecordLifetime);
  REQUIRE(scan(engine, Budget::unlimited(), Direction::ascending) == "ab");
}

TEST_CASE("a scan does not take a file whose first block is damaged for the end") {
  const TemporaryFolder folder;
  const auto files = store_two_files(folder.path);
  const auto direction = GENERATE(Direction::ascending, Direction::descending);
  const auto& met_second = direction == Direction::ascending ? files.back() : files.front();
  std::fstream(met_second, std::ios::in | std::ios::out | std::ios::binary) << "damage";
  Engine engine(folder.path, kRecordLifetime);
  REQUIRE_THROWS_WITH(scan(engine, Budget::unlimited(), direction), Catch::Contains("checksum"));
}

TEST_CASE("a scan sees none of many erased keys, and sees those written afterwards") {
  const TemporaryFolder folder;
  Engine engine(folder.path, kRecordLifetime);
  const auto put = [&](int from, int to) {
    Batch batch(engine);
    for (int i = from; i < to; ++i) batch.put(Family::documents, "p" + std::to_string(i), "");
    batch.commit(Durability::logged);
  };
  put(0, 10'000);
  erase_keys(engine, Family::documents, "p");
  put(7, 9);
  REQUIRE(scan(engine, Budget::unlimited(), Direction::ascending) == "78");
}

}  // namespace
}  // namespace sectional
