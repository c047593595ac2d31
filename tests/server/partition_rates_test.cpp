#include "server/limits/partition_rates.hpp"

#include <catch2/catch.hpp>

namespace sectional {
namespace {

/// How many of `count` evenly spaced requests in ten seconds are admitted, if each of `nodes` borrowers gets them in
/// turn.
std::uint64_t admitted_by_borrowers(std::size_t nodes, std::uint64_t rate, int count) {
  PartitionRates lender;
  std::vector<PartitionRates> borrowers(nodes);
  std::uint64_t admitted = 0;
  for (int n = 0; n < count; ++n) {
    const auto now = Clock::time_point(std::chrono::hours(1)) + n * Clock::duration(std::chrono::seconds(10)) / count;
    auto& borrower = borrowers[static_cast<std::size_t>(n) % nodes];
    auto verdict = borrower.take_borrowed("oak", rate, now);
    if (verdict.to_borrow > 0) {
      const auto granted = lender.take("oak", rate, verdict.to_borrow, now);
      borrower.settle("oak", rate, granted, now);
      verdict.is_admitted = granted > 0;
    }
    admitted += verdict.is_admitted ? 1 : 0;
  }
  return admitted;
}

}  // namespace

TEST_CASE("any number of nodes together admit a partition's rate, and refuse nothing below it") {
  const auto nodes = GENERATE(as<std::size_t>(), 1, 3, 100);
  const auto rate = GENERATE(as<std::uint64_t>(), 5, 1000);
  CAPTURE(nodes, rate);
  const auto below = static_cast<int>(9 * rate);
  CHECK(admitted_by_borrowers(nodes, rate, below) == 9 * rate);
  const auto of_flood = admitted_by_borrowers(nodes, rate, 20 * below);
  CHECK(of_flood >= 10 * rate);
  CHECK(of_flood <= 11 * rate);
}

}  // namespace sectional
