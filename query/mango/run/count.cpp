#include "query/mango/run/count.hpp"

#include "query/mango/run/unsorted_matches.hpp"

namespace sectional::mango {
namespace {

template <class Matches>
MatchCount count_by_reading(Matches& matches, const MatchStream& examiner) {
  std::uint64_t count = 0;
  while (matches.next()) ++count;
  return {count, examiner.keys_examined(), examiner.documents_examined()};
}

}  // namespace

MatchCount count_matches(const FindRequest& request, const Plan& plan, RowSource& rows, search::SearchSource& searches,
                         Budget& budget) {
  if (plan.is_exact(request)) return {rows.count(scan_of(request, plan.candidate_of(0), ranges_of_matches(plan, 0)))};
  if (plan.sorts()) {
    UnsortedMatches matches(request, plan, rows, budget);
    return count_by_reading(matches, matches.matches());
  }
  const auto bare = request.for_fields({});
  const auto matches = open_matches(bare, plan, rows, searches, budget);
  return count_by_reading(*matches, *matches);
}

}  // namespace sectional::mango
