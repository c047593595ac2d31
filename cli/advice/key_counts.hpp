#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "model/key_health.hpp"

namespace sectional {

/// The hash of a partition key, which stands for the key in constant space.
enum class KeyHash : std::uint64_t {};
KeyHash hash_key(std::string_view key);

/// The start of a key: a little more than a message shows, so that the message can tell that it was cut.
inline std::string_view key_label(std::string_view key) {
  return key.substr(0, 64);
}

/// Finds the key with the greatest sum of amounts, in constant memory: when its table is full, it forgets the lighter
/// half of the keys. The sum that it reports is never too high, and is too low by at most 0.2% of the total.
class HeaviestKey {
 public:
  void add(KeyHash hash, std::string_view key, std::uint64_t amount);
  KeyShare share() const;

 private:
  struct Entry {
    KeyShare counted;
    /// The most that the key can have had before it was counted.
    std::uint64_t missed = 0;
  };

  boost::unordered_flat_map<KeyHash, Entry> entries_;
  std::uint64_t most_forgotten_ = 0;
};

/// How many partitions have 1 document, 2 to 9, 10 to 99, and so on. The last class has no upper end.
using SizeHistogram = std::array<std::uint64_t, 7>;

/// The shape of the partitions that a stream of keys makes, in constant memory. It counts the documents of every key
/// until there are too many keys, and from then on those of a random share of the keys.
class KeyCounts {
 public:
  /// Counts one document.
  void add(KeyHash hash, std::string_view key, std::uint64_t bytes);

  std::uint64_t documents() const { return documents_; }
  /// Whether the numbers of partitions are estimates, with a standard error near 1%.
  bool is_estimate() const { return halvings_ > 0; }
  SizeHistogram histogram() const;
  /// The shape so far, with the fields about requests left empty.
  KeyShape shape() const;

 private:
  bool is_sampled(KeyHash hash) const;

  boost::unordered_flat_map<KeyHash, std::uint64_t> sample_;
  unsigned halvings_ = 0;
  std::uint64_t documents_ = 0;
  std::uint64_t bytes_ = 0;
  HeaviestKey by_documents_;
  HeaviestKey by_bytes_;
};

}  // namespace sectional
