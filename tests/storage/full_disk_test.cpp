#include <catch2/catch.hpp>
#include <rocksdb/db.h>
#include <rocksdb/file_system.h>

#include <future>
#include <thread>

#include "base/error.hpp"
#include "storage/engine/reader.hpp"
#include "tests/support/temporary_folder.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

/// While it is full, it makes no file.
struct FillingDisk : rocksdb::FileSystemWrapper {
  FillingDisk() : FileSystemWrapper(FileSystem::Default()) {}
  const char* Name() const override { return "FillingDisk"; }
  rocksdb::IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override {
    return is_full ? rocksdb::IOStatus::NoSpace() : target()->NewWritableFile(name, options, file, debug);
  }
  std::atomic<bool> is_full = false;
};

void put(Engine& engine, Family family, std::string_view key) {
  Batch batch(engine);
  batch.put(family, key, "v");
  batch.commit(Durability::synced);
}

/// Keeps RocksDB's flushes queued until the promise is kept.
std::promise<void> occupy_flush_threads() {
  std::promise<void> release;
  const auto released = release.get_future().share();
  auto& threads = *rocksdb::Env::Default();
  const auto wait = [](void* future) {
    std::unique_ptr<std::shared_future<void>>(static_cast<std::shared_future<void>*>(future))->wait();
  };
  for (int i = 0; i < threads.GetBackgroundThreads(rocksdb::Env::HIGH); ++i) {
    threads.Schedule(wait, new std::shared_future<void>(released), rocksdb::Env::HIGH);
  }
  return release;
}

TEST_CASE("writes resume after a flush that was scheduled before the disk filled and starts after it") {
  const TemporaryFolder folder;
  const auto disk = std::make_shared<FillingDisk>();
  const auto engine = std::make_shared<Engine>(folder.path, 8 << 20, StoreAccess{disk});
  rocksdb::FlushOptions in_background;
  in_background.wait = false;

  auto release = occupy_flush_threads();
  put(*engine, Family::documents, "a");
  REQUIRE(engine->db().Flush(in_background, engine->handle(Family::documents)).ok());
  put(*engine, Family::changes, "b");
  disk->is_full = true;
  REQUIRE(engine->db().Flush(in_background, engine->handle(Family::changes)).IsNoSpace());
  REQUIRE_FALSE(engine->is_writable());
  release.set_value();
  std::this_thread::sleep_for(100ms);
  disk->is_full = false;

  // A thread that hangs is left behind, so that the test can fail.
  std::packaged_task<void()> write(
      [held = engine]() mutable { put(*std::exchange(held, {}), Family::documents, "c"); });
  auto written = write.get_future();
  std::thread(std::move(write)).detach();
  REQUIRE(written.wait_for(60s) == std::future_status::ready);
  written.get();
  auto budget = Budget::unlimited();
  Reader reader(*engine, budget);
  CHECK(reader.get(Family::documents, "a") == "v");
  CHECK(reader.get(Family::documents, "c") == "v");
}

}  // namespace
}  // namespace sectional
