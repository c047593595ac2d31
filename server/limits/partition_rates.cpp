#include "server/limits/partition_rates.hpp"

#include <algorithm>
#include <utility>

namespace sectional {
namespace {

constexpr Clock::duration kRatePeriod = std::chrono::seconds(1);
/// A loan that is used up within this time is followed by one of twice its size, and any other by one of half.
constexpr Clock::duration kBriskLoan = std::chrono::milliseconds(100);
constexpr std::uint64_t kLeastLoansInPeriod = 20;
constexpr std::size_t kFewPaces = 256;

Clock::duration gap_at(std::uint64_t rate) {
  return std::max(kRatePeriod / static_cast<Clock::rep>(rate), Clock::duration(1));
}

}  // namespace

PartitionRates::Pace& PartitionRates::pace_of(const std::string& key, Clock::time_point now) {
  if (paces_.size() >= sweep_at_) {
    std::erase_if(paces_, [now](const auto& entry) {
      const auto& pace = entry.second;
      return pace.paced_until <= now && pace.lent_at + kRatePeriod <= now && !pace.is_asking;
    });
    sweep_at_ = std::max(kFewPaces, 2 * paces_.size());
  }
  return paces_[key];
}

std::uint64_t PartitionRates::take(const std::string& key, std::uint64_t rate, std::uint64_t wanted,
                                   Clock::time_point now) {
  if (rate == 0) return wanted;
  const auto gap = gap_at(rate);
  const std::lock_guard lock(mutex_);
  auto& paced_until = pace_of(key, now).paced_until;
  paced_until = std::clamp(paced_until, now, now + kRatePeriod);
  const auto taken = std::min(wanted, static_cast<std::uint64_t>((now + kRatePeriod - paced_until) / gap));
  paced_until += gap * static_cast<Clock::rep>(taken);
  return taken;
}

PartitionRates::Verdict PartitionRates::take_borrowed(const std::string& key, std::uint64_t rate,
                                                      Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  auto& pace = pace_of(key, now);
  if (now >= pace.lent_at + kRatePeriod) pace.borrowed = 0;
  if (pace.borrowed > 0) {
    --pace.borrowed;
    return {true};
  }
  if (now < pace.refused_until) return {};
  // Only one request at a time asks for more than itself, or a burst would borrow the whole bucket.
  if (std::exchange(pace.is_asking, true)) return {false, 1};
  const auto next = now < pace.lent_at + kBriskLoan ? 2 * pace.loan : pace.loan / 2;
  pace.loan = std::max<std::uint64_t>(1, std::min(next, rate / kLeastLoansInPeriod));
  return {false, pace.loan};
}

void PartitionRates::settle(const std::string& key, std::uint64_t rate, std::uint64_t granted, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  auto& pace = pace_of(key, now);
  pace.is_asking = false;
  pace.lent_at = now;
  if (granted > 0) pace.borrowed += granted - 1;
  if (granted == 0) pace.refused_until = now + std::min(gap_at(rate), kBriskLoan);
}

}  // namespace sectional
