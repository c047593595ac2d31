#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Assesses a partition key by the shape of its data. The same rules serve a running database and a sample file.

namespace sectional {

/// A partition key with its amount of documents, bytes or requests.
struct KeyShare {
  std::string key;
  std::uint64_t amount = 0;
};

/// What is known of the partitions that a key makes. Only live documents count.
struct KeyShape {
  std::uint64_t partitions = 0;
  /// The partitions with exactly one document.
  std::uint64_t singletons = 0;
  std::uint64_t documents = 0;
  std::uint64_t bytes = 0;
  std::uint64_t recent_requests = 0;
  KeyShare most_documents;
  KeyShare most_bytes;
  KeyShare most_requests;
};

struct Finding {
  std::string code;
  /// What was seen, and what to do about it.
  std::string message;
};

/// Returns the findings that apply, in this order: `few_partitions`, `singleton_partitions`, `size_skew` and
/// `hot_partition`. Any finding makes the key poor.
std::vector<Finding> assess_key(const KeyShape& shape);

/// A part of a whole as people read it: `12%`.
std::string percent_text(std::uint64_t part, std::uint64_t whole);

}  // namespace sectional
