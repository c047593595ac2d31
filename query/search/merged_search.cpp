#include "query/search/merged_search.hpp"

#include <algorithm>

#include "query/search/top_groups.hpp"

namespace sectional::search {
namespace {

class MergedSearch final : public SearchShard {
 public:
  MergedSearch(std::vector<SearchPart> parts, bool partitioned, Budget& budget)
      : parts_(std::move(parts)), partitioned_(partitioned), budget_(budget) {}

  Statistics add_statistics(Statistics terms) override {
    for (const auto& part : parts_) terms = part.search->add_statistics(std::move(terms));
    return terms;
  }

  std::vector<GroupHead> find_groups(const Matching& matching, const GroupRequest& request) override {
    TopGroups top(request.limit);
    for (const auto& part : parts_) {
      for (const auto& head : part.search->find_groups(matching, request)) top.offer(head);
    }
    return top.heads();
  }

  HitReply find_hits(const Matching& matching, const HitRequest& request) override {
    HitReply merged{0, std::vector<HitList>(request.group_by ? request.group_keys.size() : 1), request.facets};
    for (const auto& part : parts_) {
      auto reply = part.search->find_hits(matching, request);
      merged.total += reply.total;
      merged.examined += reply.examined;
      merged.facets.add(reply.facets, budget_);
      for (std::size_t i = 0; i < merged.lists.size(); ++i) {
        auto& [total, positions] = merged.lists[i];
        total += reply.lists.at(i).total;
        const auto known = std::ssize(positions);
        std::ranges::move(reply.lists[i].positions, std::back_inserter(positions));
        std::ranges::inplace_merge(positions, positions.begin() + known);
        positions.resize(std::min(positions.size(), request.limit));
      }
    }
    return merged;
  }

  Content content(const ContentRequest& request) override {
    const auto hash = routing_hash(routing_key(request.id, partitioned_));
    for (const auto& [search, ranges] : parts_) {
      if (std::ranges::any_of(ranges, [&](HashRange range) { return range.contains(hash); })) {
        return search->content(request);
      }
    }
    return {};
  }

 private:
  const std::vector<SearchPart> parts_;
  const bool partitioned_;
  Budget& budget_;
};

}  // namespace

std::unique_ptr<SearchShard> merge_searches(std::vector<SearchPart> parts, bool partitioned, Budget& budget) {
  if (parts.size() == 1) return std::move(parts.front().search);
  return std::make_unique<MergedSearch>(std::move(parts), partitioned, budget);
}

}  // namespace sectional::search
