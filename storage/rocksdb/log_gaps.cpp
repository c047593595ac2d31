#include "storage/rocksdb/log_gaps.hpp"

#include <boost/endian/conversion.hpp>
#include <rocksdb/write_batch.h>

namespace sectional {

void LogGaps::ColumnFamilyLogNumberMap(const std::map<std::uint32_t, std::uint64_t>& /*logs*/,
                                       const std::map<std::string, std::uint32_t>& /*families*/) {
  log_ = 0;
}

LogGaps::WalProcessingOption LogGaps::LogRecordFound(unsigned long long log, const std::string& /*name*/,
                                                     const rocksdb::WriteBatch& batch,
                                                     rocksdb::WriteBatch* /*replacement*/, bool* /*replaced*/) {
  // A batch starts with the sequence number of its first entry.
  const auto sequence = boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(batch.Data().data()));
  if (log == log_ && sequence != next_sequence_) return WalProcessingOption::kCorruptedRecord;
  log_ = log;
  next_sequence_ = sequence + batch.Count();
  return WalProcessingOption::kContinueProcessing;
}

}  // namespace sectional
