#include "cluster/placement/placement.hpp"

#include <algorithm>
#include <numeric>

#include "cluster/placement/balancer.hpp"

namespace sectional::cluster {
namespace {

using Holders = Balancer::Holders;

/// Spreads a shard's replicas over zones. A site is its index in the list, and a zone is the index of its first site.
class Zones {
 public:
  Zones(const std::vector<Site>& sites, std::size_t replicas) : sizes_(sites.size()) {
    for (const auto& site : sites) {
      const auto* first = site.zone.empty() ? &site : &*std::ranges::find(sites, site.zone, &Site::zone);
      ++sizes_[zone_of_.emplace_back(static_cast<std::size_t>(first - sites.data()))];
    }
    while (room(most_) < replicas) ++most_;
    spare_ = replicas - room(most_ - 1);
  }

  /// Whether a shard with replicas on `others` may have one on `site`. A zone gets `most_` replicas of a shard only if
  /// the shard would not fit otherwise.
  bool allow(std::span<const std::size_t> others, std::size_t site) const {
    const auto beside = [&](std::size_t one) {
      const auto is_near = [&](std::size_t other) { return zone_of_[other] == zone_of_[one]; };
      return static_cast<std::size_t>(std::ranges::count_if(others, is_near));
    };
    if (beside(site) + 1 != most_) return beside(site) < most_;
    const auto in_full_zones = std::ranges::count_if(others, [&](std::size_t one) { return beside(one) == most_; });
    return static_cast<std::size_t>(in_full_zones) / most_ < spare_;
  }

 private:
  /// How many replicas of a shard fit if each zone takes at most `each`.
  std::size_t room(std::size_t each) const {
    return std::transform_reduce(sizes_.begin(), sizes_.end(), std::size_t{0}, std::plus(),
                                 [&](std::size_t size) { return std::min(size, each); });
  }

  std::vector<std::size_t> zone_of_;
  std::vector<std::size_t> sizes_;
  /// The most replicas of one shard that a zone may hold.
  std::size_t most_ = 1;
  /// How many zones must hold `most_` replicas of a shard.
  std::size_t spare_ = 0;
};

}  // namespace

std::vector<ShardPlacement> place(const std::vector<ShardPlacement>& current, std::size_t replication_factor,
                                  const std::vector<Site>& sites) {
  std::map<NodeId, std::size_t> places;
  for (const auto& site : sites) places.emplace(site.node, places.size());
  std::vector<Holders> replicas_before(current.size());
  std::vector<Holders> primaries_before(current.size());
  for (std::size_t shard = 0; shard < current.size(); ++shard) {
    for (const auto node : current[shard].nodes) {
      if (!places.contains(node)) continue;
      replicas_before[shard].push_back(places[node]);
      if (node == current[shard].primary) primaries_before[shard].push_back(places[node]);
    }
  }

  const auto each = std::min(replication_factor, sites.size());
  const Zones zones(sites, each);
  const auto replicas =
      Balancer::balance(replicas_before, each, sites.size(),
                        [&](auto /*shard*/, auto others, auto site) { return zones.allow(others, site); });
  const auto is_live = [&](std::size_t site) { return sites[site].is_live; };
  const auto primaries =
      Balancer::balance(primaries_before, 1, sites.size(), [&](auto shard, auto /*others*/, auto site) {
        return std::ranges::count(replicas[shard], site) > 0 &&
               (is_live(site) || std::ranges::none_of(replicas[shard], is_live));
      });

  std::vector<ShardPlacement> placed(current.size());
  for (std::size_t shard = 0; shard < placed.size(); ++shard) {
    for (const auto site : replicas[shard]) placed[shard].nodes.push_back(sites[site].node);
    placed[shard].primary = sites[primaries[shard].front()].node;
  }
  return placed;
}

}  // namespace sectional::cluster
