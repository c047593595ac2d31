#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace sectional::cluster {

/// Assigns each item (a shard) to a fixed number of holders (nodes), so that the holders' loads are as even as a rule
/// allows, and few items leave their current holders. Items and holders are numbered from 0.
class Balancer {
 public:
  using Holders = std::vector<std::size_t>;
  /// Whether an item may have `holder` beside `others`, which do not include it.
  using Rule = std::function<bool(std::size_t item, std::span<const std::size_t> others, std::size_t holder)>;

  /// Returns `each` holders for every item, given its holders `before`. The rule must allow that many for every item.
  static std::vector<Holders> balance(const std::vector<Holders>& before, std::size_t each, std::size_t holders,
                                      const Rule& rule);

 private:
  /// The last move of a chain that brings a holder one more item, and starts at a holder with too many.
  struct Step {
    /// How many of the chain's moves take an item from a holder that had it before balancing.
    std::size_t cost = 0;
    /// The holder that `item` moves from. Nothing at the start of the chain.
    std::optional<std::size_t> from;
    std::size_t item = 0;
    bool is_final = false;
  };
  using Steps = std::vector<std::optional<Step>>;

  Balancer(const std::vector<Holders>& before, std::size_t holders, const Rule& rule);

  std::size_t load(std::size_t holder) const { return items_[holder].size(); }
  bool had(std::size_t holder, std::size_t item) const;
  bool may_add(std::size_t item, std::size_t holder, std::optional<std::size_t> leaving = {});
  void add(std::size_t item, std::size_t holder);
  void remove(std::size_t item, std::size_t holder);
  void fill(std::size_t item, std::size_t each);
  bool relieve(std::size_t level);
  void extend(Steps& steps, std::size_t from);

  const std::vector<Holders>& before_;
  const Rule& rule_;
  std::vector<Holders> holders_;
  /// The items of each holder.
  std::vector<std::vector<std::size_t>> items_;
  Holders others_;
};

}  // namespace sectional::cluster
