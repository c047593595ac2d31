#include "server/backup/archive/history.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace sectional::backups {
namespace {

/// The chains that can be followed and have one hash, and how they lead to each other.
class Lineage {
 public:
  Lineage(const History& history, std::uint32_t hash) {
    for (const auto& [id, chain] : history.chains) {
      if (!chain.bases.empty() && chain.progress && chain.bases.front().range.contains(hash)) chains_.push_back(&chain);
    }
    // A shard's number is higher than those of its sources, so theirs are known when it comes.
    std::ranges::sort(chains_, {}, [](const Chain* chain) { return chain->bases.front().shard; });
    for (const auto* chain : chains_) {
      for (const auto& base : chain->bases) {
        if (const auto start = start_of(base); start && base.position <= chain->progress->reached.position)
          starts_[chain] = std::min(*start, starts_.try_emplace(chain, *start).first->second);
      }
    }
  }

  std::vector<Window> windows() const {
    std::vector<Window> found;
    for (const auto& [chain, start] : starts_) {
      if (start <= chain->progress->until) found.push_back({start, chain->progress->until});
    }
    return join_windows(std::move(found));
  }

  /// The bases to follow for a moment, the last first.
  std::vector<std::pair<const Chain*, const Base*>> path_to(WallTime at) const {
    const Chain* chain = nullptr;
    for (const auto& [one, start] : starts_) {
      if (start <= at && at <= one->progress->until && (chain == nullptr || start > starts_.at(chain))) chain = one;
    }
    std::vector<std::pair<const Chain*, const Base*>> path;
    while (chain != nullptr) {
      const Base* newest = nullptr;
      for (const auto& base : chain->bases) {
        if (start_of(base).value_or(WallTime::max()) <= at && base.position <= chain->progress->reached.position)
          newest = &base;
      }
      path.emplace_back(chain, newest);
      chain = newest->kind == Base::Kind::resharded ? source_of(*newest) : nullptr;
    }
    return path;
  }

 private:
  /// The chain of the old shard, if the archive has it to its end.
  const Chain* source_of(const Base& base) const {
    const auto found = std::ranges::find_if(chains_, [&](const Chain* chain) {
      return chain->progress->has_ended && std::ranges::count(base.sources, chain->progress->shard) > 0 &&
             starts_.contains(chain);
    });
    return found == chains_.end() ? nullptr : *found;
  }

  /// The earliest moment that can be restored from a base, if any can.
  std::optional<WallTime> start_of(const Base& base) const {
    if (base.kind != Base::Kind::resharded) return base.time;
    const auto* source = source_of(base);
    return source != nullptr ? std::optional(std::max(starts_.at(source), source->progress->reached.time))
                             : std::nullopt;
  }

  std::vector<const Chain*> chains_;
  /// The earliest moment that can be restored through each chain.
  std::map<const Chain*, WallTime> starts_;
};

/// Cuts a range so that each piece lies wholly inside or outside each chain's shard.
std::vector<HashRange> pieces_of(const History& history, HashRange hashes) {
  std::set<std::uint64_t> cuts{std::uint64_t{hashes.last} + 1};
  for (const auto& [id, chain] : history.chains) {
    if (chain.bases.empty()) continue;
    const auto range = chain.bases.front().range;
    for (const auto cut : {std::uint64_t{range.first}, std::uint64_t{range.last} + 1}) {
      if (cut > hashes.first && cut <= hashes.last) cuts.insert(cut);
    }
  }
  std::vector<HashRange> pieces;
  for (auto first = hashes.first; const auto cut : cuts)
    pieces.push_back({std::exchange(first, static_cast<std::uint32_t>(cut)), static_cast<std::uint32_t>(cut - 1)});
  return pieces;
}

std::vector<Window> intersect(const std::vector<Window>& some, const std::vector<Window>& others) {
  std::vector<Window> common;
  for (const auto& one : some) {
    for (const auto& other : others) {
      const Window both{std::max(one.from, other.from), std::min(one.to, other.to)};
      if (both.from <= both.to) common.push_back(both);
    }
  }
  return common;
}

}  // namespace

std::vector<Window> join_windows(std::vector<Window> windows) {
  std::ranges::sort(windows, {}, &Window::from);
  std::vector<Window> joined;
  for (const auto& window : windows) {
    if (joined.empty() || window.from > joined.back().to) joined.push_back(window);
    joined.back().to = std::max(joined.back().to, window.to);
  }
  return joined;
}

std::vector<Window> History::windows(HashRange hashes) const {
  if (!description) return {};
  std::vector<Window> common{{WallTime::min(), WallTime::max()}};
  for (const auto piece : pieces_of(*this, hashes)) common = intersect(common, Lineage(*this, piece.first).windows());
  return common;
}

std::vector<RestoreStep> History::plan(WallTime at, HashRange hashes) const {
  std::vector<RestoreStep> steps;
  for (const auto piece : pieces_of(*this, hashes)) {
    const auto path = Lineage(*this, piece.first).path_to(at);
    if (path.empty()) throw Error::bad_request("The backup cannot restore that moment.");
    for (const auto& [chain, base] : path) {
      auto step = std::ranges::find(steps, base, &RestoreStep::base);
      if (step == steps.end()) step = steps.insert(step, {base, &chain->progress.value()});
      step->ranges.push_back(piece);
    }
  }
  std::ranges::sort(steps, {}, [](const RestoreStep& step) { return step.base->shard; });
  return steps;
}

bool History::is_on_its_way(WallTime now) const {
  constexpr std::chrono::minutes kLongestFirstRound{1};
  bool awaits_snapshot = false;
  for (const auto& [id, chain] : chains) {
    if (!chain.progress || !chain.bases.empty()) continue;
    if (chain.progress->has_base) return false;
    awaits_snapshot = true;
  }
  return awaits_snapshot || described_at.empty() || now < *described_at.begin() + kLongestFirstRound;
}

WallTime History::described_for(WallTime at) const {
  const auto later = described_at.upper_bound(at);
  return later == described_at.begin() ? *later : *std::prev(later);
}

}  // namespace sectional::backups
