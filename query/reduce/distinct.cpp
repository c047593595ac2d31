#include <murmurhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "base/bytes.hpp"
#include "query/reduce/builtin.hpp"
#include "query/reduce/folding.hpp"

namespace sectional {
namespace {

/// 2,048 registers give a standard error of 2.3%.
constexpr int kIndexBits = 11;
constexpr std::size_t kRegisters = std::size_t{1} << kIndexBits;
constexpr int kMaxRank = 64 - kIndexBits + 1;
/// The most hashes that are kept exactly: as many as fit in the space of the registers.
constexpr std::size_t kMaxHashes = kRegisters / sizeof(std::uint64_t);

/// A set of keys: their hashes while they are few, so that small counts are exact, and then a HyperLogLog sketch.
/// A hash is the first half of MurmurHash3 x64 128-bit, seed 0, of the key's JSON. Stored as one of:
///
///     00, up to 256 ascending fixed64 hashes
///     01, 2,048 bytes: for each value of a hash's top 11 bits, 1 + the most leading zeros in its other bits, or 0
class KeySet {
 public:
  void add(JsonView key) {
    std::array<std::uint64_t, 2> hash{};
    lmmh_x64_128(key.text().data(), static_cast<unsigned>(key.text().size()), 0, hash.data());
    add(hash[0]);
  }

  void merge(ByteReader& reader) {
    if (reader.byte() == kHashes) {
      while (!reader.done()) add(reader.fixed64());
      return;
    }
    switch_to_registers();
    const auto ranks = reader.bytes(kRegisters);
    for (std::size_t i = 0; i < kRegisters; ++i) registers_[i] = std::max<std::uint8_t>(registers_[i], ranks[i]);
  }

  void encode(std::string& out) const {
    out += static_cast<char>(registers_.empty() ? kHashes : kSketch);
    for (const auto hash : hashes_) put_fixed64(out, hash);
    out.append(registers_.begin(), registers_.end());
  }

  void write(JsonWriter& json) const { json.value(size()); }

  /// The sketch's estimator is Otmar Ertl's improved one, which needs no table of corrections for small counts.
  std::uint64_t size() const {
    if (registers_.empty()) return hashes_.size();
    constexpr auto kCount = static_cast<double>(kRegisters);
    double weight = kCount * sigma(static_cast<double>(std::ranges::count(registers_, 0)) / kCount);
    for (const auto rank : registers_) weight += rank == 0 ? 0 : std::ldexp(1.0, -rank);
    return static_cast<std::uint64_t>(std::llround(kCount * kCount / (2 * std::numbers::ln2 * weight)));
  }

 private:
  enum Form : std::uint8_t { kHashes, kSketch };

  /// x + the sum, over k from 1, of x^(2^k) * 2^(k-1).
  static double sigma(double x) {
    double sum = x;
    for (int k = 1; k < 32; ++k) {
      x *= x;
      sum += std::ldexp(x, k - 1);
    }
    return sum;
  }

  void add(std::uint64_t hash) {
    if (!registers_.empty()) {
      auto& rank = registers_[hash >> (64 - kIndexBits)];
      rank = std::max<std::uint8_t>(rank, std::min(std::countl_zero(hash << kIndexBits) + 1, kMaxRank));
      return;
    }
    const auto place = std::ranges::lower_bound(hashes_, hash);
    if (place == hashes_.end() || *place != hash) hashes_.insert(place, hash);
    if (hashes_.size() > kMaxHashes) switch_to_registers();
  }

  void switch_to_registers() {
    registers_.resize(kRegisters);
    for (const auto hash : hashes_) add(hash);
    hashes_.clear();
  }

  std::vector<std::uint64_t> hashes_;
  std::vector<std::uint8_t> registers_;
};

}  // namespace

std::unique_ptr<const Reducer> make_distinct_reducer() {
  return std::make_unique<FoldingReducer<KeySet, &ViewRow::key>>();
}

}  // namespace sectional
