#include "storage/shard/partition_usage.hpp"

#include <algorithm>
#include <array>

#include "base/bytes.hpp"

namespace sectional {
namespace {

constexpr std::array kUsageCounts{&PartitionUsage::requests, &PartitionUsage::reads,         &PartitionUsage::writes,
                                  &PartitionUsage::queries,  &PartitionUsage::rows_examined, &PartitionUsage::bytes_in,
                                  &PartitionUsage::bytes_out};

}  // namespace

PartitionUsage& PartitionUsage::operator+=(const PartitionUsage& other) {
  for (const auto count : kUsageCounts) this->*count += other.*count;
  return *this;
}

void PartitionUsage::raise_to(const PartitionUsage& other) {
  for (const auto count : kUsageCounts) this->*count = std::max(this->*count, other.*count);
}

std::string PartitionUsage::encode() const {
  std::string stored;
  for (const auto count : kUsageCounts) put_varint(stored, this->*count);
  return stored;
}

PartitionUsage PartitionUsage::decode(std::string_view stored) {
  ByteReader reader(stored);
  PartitionUsage usage;
  for (const auto count : kUsageCounts) usage.*count = reader.varint();
  return usage;
}

}  // namespace sectional
