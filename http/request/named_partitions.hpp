#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace sectional {

/// What a request asks of one partition.
struct PartitionShare {
  /// How many of its documents the request names. It is 0 for a query.
  std::uint64_t documents = 0;
  /// Whether they came in a batch, which may have those of other partitions. If so, their bytes in the request, and in
  /// the part of the answer that has yet to be counted.
  bool is_of_batch = false;
  std::uint64_t bytes_in = 0;
  std::uint64_t bytes_out = 0;
  /// Whether it has been taken out of the partition's rate.
  bool is_admitted = false;
};

/// By their keys, the partitions that a request names, or whose documents it names.
using NamedPartitions = std::map<std::string, PartitionShare, std::less<>>;

}  // namespace sectional
