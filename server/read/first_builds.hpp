#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/async/call.hpp"
#include "server/catalog/database.hpp"

namespace sectional {

/// Finds out, for one request, which indexes are still in their first build on some scopes' shards. An index over few
/// documents is waited for, so that it is used as soon as it has been created. Those waits take two seconds at most,
/// all together, and never more than half of the request's time. The call and the database must outlive it.
class FirstBuilds {
 public:
  FirstBuilds(Call& call, const Database& database, std::vector<Scope> scopes)
      : call_(call), database_(database), scopes_(std::move(scopes)) {}

  /// Whether this call finds the index unbuilt. Each index is looked at once, so a second call returns false.
  Task<bool> discover(IndexId index);

  /// The indexes that were found to be unbuilt, each with the percentage of its build that is done.
  const std::map<IndexId, std::uint64_t>& unbuilt() const { return unbuilt_; }

 private:
  Task<bool> ends_shortly(IndexId index);

  Call& call_;
  const Database& database_;
  const std::vector<Scope> scopes_;
  std::vector<IndexId> seen_;
  std::map<IndexId, std::uint64_t> unbuilt_;
  std::optional<Deadline> waits_until_;
};

}  // namespace sectional
