#include "cluster/placement/balancer.hpp"

#include <algorithm>

namespace sectional::cluster {

Balancer::Balancer(const std::vector<Holders>& before, std::size_t holders, const Rule& rule)
    : before_(before), rule_(rule), holders_(before.size()), items_(holders) {
  for (std::size_t item = 0; item < before.size(); ++item) {
    for (const auto holder : before[item]) {
      if (may_add(item, holder)) add(item, holder);
    }
  }
}

bool Balancer::had(std::size_t holder, std::size_t item) const {
  return std::ranges::count(before_[item], holder) > 0;
}

bool Balancer::may_add(std::size_t item, std::size_t holder, std::optional<std::size_t> leaving) {
  if (std::ranges::count(holders_[item], holder) > 0) return false;
  others_ = holders_[item];
  if (leaving) std::erase(others_, *leaving);
  return rule_(item, others_, holder);
}

void Balancer::add(std::size_t item, std::size_t holder) {
  holders_[item].push_back(holder);
  items_[holder].push_back(item);
}

void Balancer::remove(std::size_t item, std::size_t holder) {
  std::erase(holders_[item], holder);
  std::erase(items_[holder], item);
}

void Balancer::fill(std::size_t item, std::size_t each) {
  const auto& own = holders_[item];
  while (own.size() > each) remove(item, std::ranges::max(own, {}, [this](std::size_t one) { return load(one); }));
  while (own.size() < each) {
    // Among equally loaded holders, pick the one that shares the fewest items with this item's other holders. Otherwise
    // holders would form groups, and the work of a lost holder would fall on its few partners.
    std::vector<std::size_t> shared(items_.size());
    for (const auto partner : own) {
      for (const auto other : items_[partner]) {
        for (const auto holder : holders_[other]) ++shared[holder];
      }
    }
    std::optional<std::size_t> best;
    for (std::size_t holder = 0; holder < items_.size(); ++holder) {
      const bool is_better = !best || std::pair(load(holder), shared[holder]) < std::pair(load(*best), shared[*best]);
      if (is_better && may_add(item, holder)) best = holder;
    }
    add(item, best.value());
  }
}

void Balancer::extend(Steps& steps, std::size_t from) {
  const auto is_in_chain = [&](std::size_t item) {
    for (auto step = *steps[from]; step.from; step = *steps[*step.from]) {
      if (step.item == item) return true;
    }
    return false;
  };
  for (const auto item : items_[from]) {
    if (is_in_chain(item)) continue;
    const auto cost = steps[from]->cost + (had(from, item) ? 1 : 0);
    for (std::size_t to = 0; to < steps.size(); ++to) {
      if ((!steps[to] || cost < steps[to]->cost) && may_add(item, to, from)) steps[to] = Step{cost, from, item};
    }
  }
}

/// Shifts one unit of load from a holder whose load is `level` to one with at least two less, by the cheapest chain of
/// moves. Returns false if there is no such chain.
bool Balancer::relieve(std::size_t level) {
  Steps steps(items_.size());
  for (std::size_t holder = 0; holder < steps.size(); ++holder) {
    if (load(holder) == level) steps[holder].emplace();
  }
  while (true) {
    std::optional<std::size_t> next;
    const auto rank = [&](std::size_t holder) { return std::pair(steps[holder]->cost, load(holder)); };
    for (std::size_t holder = 0; holder < steps.size(); ++holder) {
      if (steps[holder] && !steps[holder]->is_final && (!next || rank(holder) < rank(*next))) next = holder;
    }
    if (!next) return false;
    if (load(*next) + 2 <= level) {
      for (auto to = *next; steps[to]->from; to = *steps[to]->from) {
        remove(steps[to]->item, *steps[to]->from);
        add(steps[to]->item, to);
      }
      return true;
    }
    steps[*next]->is_final = true;
    extend(steps, *next);
  }
}

std::vector<Balancer::Holders> Balancer::balance(const std::vector<Holders>& before, std::size_t each,
                                                 std::size_t holders, const Rule& rule) {
  Balancer balancer(before, holders, rule);
  for (std::size_t item = 0; item < before.size(); ++item) balancer.fill(item, each);
  for (auto level = std::ranges::max_element(balancer.items_, {}, std::ranges::size)->size(); level >= 2;) {
    if (!balancer.relieve(level)) --level;
  }
  return std::move(balancer.holders_);
}

}  // namespace sectional::cluster
