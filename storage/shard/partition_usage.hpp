#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sectional {

/// What clients have asked of a partition.
struct PartitionUsage {
  std::uint64_t requests = 0;
  /// The documents that were asked for by id, and those that were sent to be written.
  std::uint64_t reads = 0;
  std::uint64_t writes = 0;
  std::uint64_t queries = 0;
  std::uint64_t rows_examined = 0;
  /// The bodies of the requests, and of their answers.
  std::uint64_t bytes_in = 0;
  std::uint64_t bytes_out = 0;

  PartitionUsage& operator+=(const PartitionUsage& other);
  /// Raises each count that is below the other's.
  void raise_to(const PartitionUsage& other);

  /// Each count as a varint, in the order above.
  std::string encode() const;
  /// Throws `data_corruption`.
  static PartitionUsage decode(std::string_view stored);
};

}  // namespace sectional
