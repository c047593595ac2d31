#pragma once

#include <rocksdb/file_system.h>

#include "base/budget.hpp"

namespace sectional {

/// A file system whose table files a network thread may read: within a `ReadScope` of a brief budget, a read takes
/// only what the kernel has in memory, and otherwise fails as `Busy`.
class TableFiles final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "TableFiles"; }
  rocksdb::IOStatus NewRandomAccessFile(const std::string& name, const rocksdb::FileOptions& options,
                                        std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                        rocksdb::IODebugContext* debug) override;
};

/// While it lives, tells `TableFiles` whether this thread's reads may block, and adds up their cost. `ReadOptions`
/// cannot carry that, since RocksDB drops them when it reads index and filter blocks.
class ReadScope {
 public:
  explicit ReadScope(const Budget& budget) : is_brief_(!budget.may_block()) { current_ = this; }
  ~ReadScope() { current_ = nullptr; }
  ReadScope(const ReadScope&) = delete;
  ReadScope& operator=(const ReadScope&) = delete;

  /// The cost of the blocks that were read and decompressed in this scope, in a budget's units.
  std::uint64_t cost() const { return cost_; }

 private:
  friend class TableFile;

  static inline thread_local ReadScope* current_ = nullptr;
  const bool is_brief_;
  std::uint64_t cost_ = 0;
};

}  // namespace sectional
