#include "storage/rocksdb/scrub.hpp"

#include <rocksdb/db.h>

#include <algorithm>
#include <functional>
#include <set>
#include <thread>

#include "storage/rocksdb/snapshots.hpp"

namespace sectional {
namespace {

constexpr std::chrono::milliseconds kScrubPollInterval{20};

class Scrub {
 public:
  Scrub(const Engine& engine, std::atomic<bool>& cancelled) : engine_(engine), cancelled_(cancelled) {}

  void run(const std::vector<rocksdb::ColumnFamilyHandle*>& families, const std::vector<KeyRange>& ranges) {
    await_old_snapshots();
    auto suspects = files_with({".log"});
    // RocksDB leaves a log file only to flush a memtable, and all may be empty.
    check_status(db_.Delete({}, filler_));
    check_status(db_.Flush({}, families));
    for (auto* family : families) {
      if (family == engine_.handle(Family::catalog)) continue;
      for (const auto& range : ranges) compact(family, range);
    }
    // A blob file goes only once every chunk in it has been moved, whichever shard that is of.
    if (has_garbage_in_blob_files()) compact(engine_.handle(Family::attachments), KeyRange::all());
    // The flush puts the filler into the manifest, which is then too large, so the compaction starts a new one.
    suspects.merge(files_with({"MANIFEST-"}));
    check_status(db_.Delete({}, filler_));
    // All of the catalog is rewritten, since the records of jobs may have named documents.
    compact(engine_.handle(Family::catalog), KeyRange::all());
    suspects.merge(files_with({".sst", ".blob"}));
    await_deletion(std::move(suspects));
  }

 private:
  void wait_until(const std::function<bool()>& condition) const {
    for (engine_.snapshots().clear(); !cancelled_ && !condition(); engine_.snapshots().clear())
      std::this_thread::sleep_for(kScrubPollInterval);
  }

  /// A compaction keeps whatever a snapshot can see.
  void await_old_snapshots() const {
    wait_until([this, latest = db_.GetLatestSequenceNumber()] {
      std::uint64_t oldest = 0;
      db_.GetIntProperty(rocksdb::DB::Properties::kOldestSnapshotSequence, &oldest);
      return oldest == 0 || oldest >= latest;
    });
  }

  /// The store's files whose names have one of these parts.
  std::set<std::string> files_with(std::initializer_list<std::string_view> parts) const {
    std::vector<std::string> names;
    check_status(db_.GetEnv()->GetChildren(db_.GetName(), &names));
    std::erase_if(names, [&](const std::string& name) {
      return std::ranges::none_of(parts, [&](std::string_view part) { return name.find(part) != std::string::npos; });
    });
    return {names.begin(), names.end()};
  }

  void compact(rocksdb::ColumnFamilyHandle* family, const KeyRange& range) const {
    rocksdb::CompactRangeOptions options;
    options.exclusive_manual_compaction = false;
    options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForce;
    options.blob_garbage_collection_policy = rocksdb::BlobGarbageCollectionPolicy::kForce;
    options.blob_garbage_collection_age_cutoff = 1;
    options.canceled = &cancelled_;
    const rocksdb::Slice begin(range.begin);
    const rocksdb::Slice end(range.end ? *range.end : range.begin);
    const auto status = db_.CompactRange(options, family, &begin, range.end ? &end : nullptr);
    if (!cancelled_) check_status(status);
  }

  bool has_garbage_in_blob_files() const {
    rocksdb::ColumnFamilyMetaData family;
    db_.GetColumnFamilyMetaData(engine_.handle(Family::attachments), &family);
    return std::ranges::any_of(family.blob_files, [](const auto& file) { return file.garbage_blob_count > 0; });
  }

  /// Waits until each file is gone or is a live table or blob file. An open iterator keeps a replaced file.
  void await_deletion(std::set<std::string> names) const {
    wait_until([&] {
      std::vector<std::string> live;
      std::uint64_t manifest_bytes = 0;
      check_status(db_.GetLiveFiles(live, &manifest_bytes, false));
      for (const auto& path : live) {
        if (!path.starts_with("/MANIFEST-")) names.erase(path.substr(1));
      }
      std::erase_if(names, [this](const std::string& name) {
        return db_.GetEnv()->FileExists(db_.GetName() + '/' + name).IsNotFound();
      });
      return names.empty();
    });
  }

  const Engine& engine_;
  rocksdb::DB& db_ = engine_.db();
  std::atomic<bool>& cancelled_;
  /// An unused key of the catalog family. The manifest lists a file with its first and its last key.
  const std::string filler_ = std::string(kLargestManifest, '~');
};

}  // namespace

bool scrub_files(const Engine& engine, const std::vector<rocksdb::ColumnFamilyHandle*>& families,
                 const std::vector<KeyRange>& ranges, std::atomic<bool>& cancelled) {
  Scrub(engine, cancelled).run(families, ranges);
  return !cancelled;
}

}  // namespace sectional
