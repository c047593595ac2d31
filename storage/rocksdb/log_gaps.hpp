#pragma once

#include <rocksdb/wal_filter.h>

namespace sectional {

/// Makes recovery treat a gap in a log's sequence numbers as corruption. RocksDB skips zeros, so if a power cut kept a
/// later page of the log and lost an earlier one, it would replay a commit without an earlier commit that it builds on.
class LogGaps final : public rocksdb::WalFilter {
 public:
  const char* Name() const override { return "LogGaps"; }
  /// RocksDB calls this at the start of each recovery, so it resets the filter.
  void ColumnFamilyLogNumberMap(const std::map<std::uint32_t, std::uint64_t>& logs,
                                const std::map<std::string, std::uint32_t>& families) override;
  WalProcessingOption LogRecordFound(unsigned long long log, const std::string& name, const rocksdb::WriteBatch& batch,
                                     rocksdb::WriteBatch* replacement, bool* replaced) override;

 private:
  std::uint64_t log_ = 0;
  std::uint64_t next_sequence_ = 0;
};

}  // namespace sectional
