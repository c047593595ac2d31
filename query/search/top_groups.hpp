#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "query/search/shard_search.hpp"

namespace sectional::search {

/// Keeps the `limit` groups with the least positions offered. A group that is pushed out is forgotten: only a better
/// position than it had can bring it back.
class TopGroups {
 public:
  explicit TopGroups(std::size_t limit) : limit_(limit) {}

  void offer(const GroupHead& head) {
    if (heads_.size() == limit_ && (limit_ == 0 || head > *heads_.rbegin())) return;
    const auto [known, is_new] = positions_.try_emplace(head.key, head.position);
    if (!is_new) {
      if (known->second < head.position) return;
      heads_.erase({known->second, head.key});
      known->second = head.position;
    }
    heads_.insert(head);
    if (heads_.size() > limit_) positions_.erase(heads_.extract(std::prev(heads_.end())).value().key);
  }

  /// The kept groups, least position first.
  std::vector<GroupHead> heads() const { return {heads_.begin(), heads_.end()}; }

 private:
  std::size_t limit_;
  std::set<GroupHead> heads_;
  std::map<std::string, std::string> positions_;
};

}  // namespace sectional::search
