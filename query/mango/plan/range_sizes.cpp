#include "query/mango/plan/range_sizes.hpp"

#include <algorithm>

namespace sectional::mango {
namespace {

/// Reading this many rows costs about as much as counting the ranges of another index.
constexpr std::uint64_t kRowsWorthCounting = 64;
constexpr std::size_t kMostRivals = 8;
constexpr std::size_t kMostCountedRanges = 64;

std::optional<std::uint64_t> rows_in_ranges(const Candidate& candidate, const FindRequest& request, RowSource& source,
                                            Budget& budget) {
  auto ranges = candidate.fit->key_ranges(budget);
  if (candidate.narrowing.by_ids) return ranges.size();
  if (ranges.size() > kMostCountedRanges) return std::nullopt;
  return source.estimate(scan_of(request, candidate, std::move(ranges)));
}

/// About how many rows a query reads through an index that has its order, if it has at most `matches`.
double rows_until_full(std::uint64_t rows, std::uint64_t matches, const FindRequest& request) {
  // The choice ignores `skip`, since it decides the order of ties, which must be the same on every page.
  const auto share = static_cast<double>(request.limit) / static_cast<double>(std::max<std::uint64_t>(matches, 1));
  return static_cast<double>(rows) * (request.count ? 1 : std::min(share, 1.0));
}

}  // namespace

void prefer_fewest_rows(std::vector<Candidate>& candidates, const FindRequest& request, RowSource& source,
                        Budget& budget) {
  auto& first = candidates.front();
  if (!first.fit || first.narrowing.by_ids || (first.fit->is_exact() && !first.sorts)) return;
  std::vector<std::size_t> rivals;
  for (std::size_t at = 1; at < candidates.size() && rivals.size() < kMostRivals; ++at) {
    const auto& other = candidates[at];
    if (other.reasons.empty() && other.fit && other.narrowing != Narrowing{}) rivals.push_back(at);
  }
  if (rivals.empty()) return;
  first.rows = rows_in_ranges(first, request, source, budget);
  if (first.rows.value_or(0) <= kRowsWorthCounting) return;

  std::size_t best = 0;
  for (const auto at : rivals) {
    auto& rival = candidates[at];
    rival.rows = rows_in_ranges(rival, request, source, budget);
    if (!rival.rows) continue;
    const auto held = *candidates[best].rows;
    const bool loses_order = rival.sorts && !candidates[best].sorts;
    const auto to_beat = loses_order ? rows_until_full(held, *rival.rows, request) : static_cast<double>(held);
    if (2 * static_cast<double>(*rival.rows) < to_beat) best = at;
  }
  const auto chosen = candidates.begin() + static_cast<std::ptrdiff_t>(best);
  std::rotate(candidates.begin(), chosen, chosen + 1);
}

}  // namespace sectional::mango
