#pragma once

#include <rocksdb/file_system.h>

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace sectional {

/// A disk that can lose power, fill up and fail. Files are real, and it remembers which of their bytes and names have
/// been synced; it syncs nothing itself. Any thread may call it.
class FaultyDisk final : public rocksdb::FileSystemWrapper {
 public:
  /// Logs take most calls, so a cut that is meant for a flush or a compaction leaves them out.
  enum class Counted { all_files, all_but_logs };

  FaultyDisk() : FileSystemWrapper(FileSystem::Default()) {}

  /// In place of the next change but `calls`, leaves the files as a power cut could, and ends the process.
  void cut_power_after(std::uint64_t calls, std::uint64_t seed, Counted counted);
  [[noreturn]] void cut_power_now(std::uint64_t seed);
  /// Writes and new files fail once they have taken this much more. Until then, the disk reports plenty of room.
  void fill_after(std::optional<std::uint64_t> bytes);
  /// Reports this much free, and fails nothing.
  void report_free(std::optional<std::uint64_t> bytes);
  /// The next sync of a file whose name holds this text fails.
  void fail_sync_of(std::string text, bool for_lack_of_space);
  /// Syncs of logs succeed and do nothing, as in a build that left them out.
  void ignore_log_syncs();

  const char* Name() const override { return "FaultyDisk"; }
  rocksdb::IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override;
  rocksdb::IOStatus NewDirectory(const std::string& name, const rocksdb::IOOptions& options,
                                 std::unique_ptr<rocksdb::FSDirectory>* folder,
                                 rocksdb::IODebugContext* debug) override;
  rocksdb::IOStatus RenameFile(const std::string& from, const std::string& to, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override;
  rocksdb::IOStatus DeleteFile(const std::string& name, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override;
  rocksdb::IOStatus GetFreeSpace(const std::string& path, const rocksdb::IOOptions& options, std::uint64_t* free,
                                 rocksdb::IODebugContext* debug) override;

 private:
  class File;
  class Folder;
  /// How many of a file's bytes are synced. It follows the file through renames.
  using Synced = std::shared_ptr<std::uint64_t>;

  /// Takes the lock for one change, unless this is where the power goes.
  std::unique_lock<std::mutex> begin(const char* call, const std::string& name);
  /// Returns how many of the bytes fit.
  std::uint64_t take_space(std::uint64_t bytes);
  /// Notes how to bring back what has this name now, or to free the name if nothing has.
  std::function<void()> restorer_of(const std::string& name);
  [[noreturn]] void cut_power(const std::string& during);
  void tear(const std::string& name, std::uint64_t synced);
  std::uint64_t pick(std::uint64_t least, std::uint64_t most);

  std::mutex mutex_;
  std::mt19937_64 random_;
  /// The files that this process has written.
  std::map<std::string, Synced> files_;
  /// For each change of a name since the folder was last synced, what undoes it.
  std::vector<std::function<void()>> undo_;
  std::optional<std::uint64_t> calls_left_;
  Counted counted_ = Counted::all_files;
  std::optional<std::uint64_t> room_;
  std::optional<std::uint64_t> reported_free_;
  std::optional<std::pair<std::string, bool>> failing_sync_;
  bool ignores_log_syncs_ = false;
};

}  // namespace sectional
