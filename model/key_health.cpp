#include "model/key_health.hpp"

#include "base/text.hpp"

namespace sectional {
namespace {

constexpr std::uint64_t kFewestPartitions = 500;
/// Fewer requests than this are too few to show a hot partition.
constexpr std::uint64_t kFewestRequests = 100;

bool has_a_tenth(const KeyShare& share, std::uint64_t whole) {
  return share.amount > 0 && share.amount * 10 >= whole;
}

std::string describe(const KeyShare& share, std::uint64_t whole, const std::string& what) {
  return "The key \"" + excerpt(share.key, 60) + "\" has " + percent_text(share.amount, whole) + " of " + what;
}

}  // namespace

std::vector<Finding> assess_key(const KeyShape& shape) {
  std::vector<Finding> findings;
  if (shape.partitions < kFewestPartitions) {
    findings.push_back({"few_partitions", "The number of keys is " + std::to_string(shape.partitions) +
                                              ", and it takes 500 to spread evenly over shards. Choose a key with "
                                              "more values, or combine this one with a second field."});
  }
  if (shape.singletons * 2 > shape.partitions) {
    findings.push_back({"singleton_partitions",
                        percent_text(shape.singletons, shape.partitions) +
                            " of the partitions have one document, so a partition query has nothing to gather. Choose "
                            "a key that related documents share, or use a non-partitioned database."});
  }
  if (const bool by_count = has_a_tenth(shape.most_documents, shape.documents);
      by_count || has_a_tenth(shape.most_bytes, shape.bytes)) {
    findings.push_back({"size_skew", (by_count ? describe(shape.most_documents, shape.documents, "the documents")
                                               : describe(shape.most_bytes, shape.bytes, "the bytes")) +
                                         ", and a partition cannot be split across shards. Choose a finer key, or add "
                                         "a second field to this one."});
  }
  if (shape.recent_requests >= kFewestRequests && has_a_tenth(shape.most_requests, shape.recent_requests)) {
    findings.push_back({"hot_partition", describe(shape.most_requests, shape.recent_requests, "the recent requests") +
                                             ", which one shard must serve alone. Choose a key whose values are all "
                                             "in use at the same time, unlike a date."});
  }
  return findings;
}

std::string percent_text(std::uint64_t part, std::uint64_t whole) {
  return std::to_string(whole == 0 ? 0 : part * 100 / whole) + "%";
}

}  // namespace sectional
