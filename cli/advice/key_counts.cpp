#include "cli/advice/key_counts.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace sectional {
namespace {

constexpr std::size_t kHeavyKeys = 1024;
constexpr std::size_t kSampledKeys = 20'000;

}  // namespace

KeyHash hash_key(std::string_view key) {
  return KeyHash{std::hash<std::string_view>()(key)};
}

void HeaviestKey::add(KeyHash hash, std::string_view key, std::uint64_t amount) {
  const auto [entry, is_new] = entries_.try_emplace(hash);
  if (is_new) entry->second = {{std::string(key_label(key))}, most_forgotten_};
  entry->second.counted.amount += amount;
  if (entries_.size() <= kHeavyKeys) return;

  const auto at_most = [](const auto& item) { return item.second.counted.amount + item.second.missed; };
  std::vector<std::uint64_t> bounds;
  for (const auto& item : entries_) bounds.push_back(at_most(item));
  const auto median = bounds.begin() + kHeavyKeys / 2;
  std::ranges::nth_element(bounds, median);
  most_forgotten_ = *median;
  erase_if(entries_, [&](const auto& item) { return at_most(item) <= most_forgotten_; });
}

KeyShare HeaviestKey::share() const {
  KeyShare most;
  for (const auto& [hash, entry] : entries_) {
    const auto& next = entry.counted;
    if (next.amount > most.amount || (next.amount == most.amount && next.key < most.key)) most = next;
  }
  return most;
}

bool KeyCounts::is_sampled(KeyHash hash) const {
  return static_cast<std::uint64_t>(hash) <= UINT64_MAX >> halvings_;
}

void KeyCounts::add(KeyHash hash, std::string_view key, std::uint64_t bytes) {
  ++documents_;
  bytes_ += bytes;
  by_documents_.add(hash, key, 1);
  by_bytes_.add(hash, key, bytes);
  if (!is_sampled(hash)) return;
  ++sample_[hash];
  if (sample_.size() <= kSampledKeys) return;
  ++halvings_;
  erase_if(sample_, [&](const auto& item) { return !is_sampled(item.first); });
}

SizeHistogram KeyCounts::histogram() const {
  const auto size_class = [](std::uint64_t documents) {
    std::size_t index = documents == 1 ? 0 : 1;
    for (; documents >= 10; documents /= 10) ++index;
    return std::min(index, SizeHistogram().size() - 1);
  };
  SizeHistogram histogram{};
  for (const auto& [hash, documents] : sample_) histogram[size_class(documents)] += std::uint64_t{1} << halvings_;
  for (auto& partitions : histogram) partitions = std::min(partitions, documents_);
  // The sample may well miss the one giant.
  if (const auto most = by_documents_.share().amount; most > 0 && histogram[size_class(most)] == 0) {
    histogram[size_class(most)] = 1;
  }
  return histogram;
}

KeyShape KeyCounts::shape() const {
  const auto sizes = histogram();
  return {.partitions = std::min(documents_, std::reduce(sizes.begin(), sizes.end())),
          .singletons = sizes.front(),
          .documents = documents_,
          .bytes = bytes_,
          .most_documents = by_documents_.share(),
          .most_bytes = by_bytes_.share()};
}

}  // namespace sectional
