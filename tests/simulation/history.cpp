#include "tests/simulation/history.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace sectional::simulation {
namespace {

double seconds(Time time) {
  return std::chrono::duration<double>(time).count();
}

}  // namespace

void Register::write(Interval when, List list, Verdict verdict) {
  if (verdict == Verdict::unknown) when.end = kNever;
  const auto kind = verdict == Verdict::done      ? Kind::write
                    : verdict == Verdict::unknown ? Kind::unsure_write
                                                  : Kind::refused_write;
  operations_.push_back({kind, when, std::move(list)});
}

// Each operation has one place in the final order, which is its list's length. A conflict says that the place of its
// write had been taken. The history is linearizable if no operation has an earlier place than one that ended before it.
void Register::check_linearizable(const std::string& id, const List& final, Lasting lasting) const {
  const auto fail = [&](const Operation& operation, std::string_view what) {
    throw Violation(fmt::format("Not linearizable: {} {} from {:.6f} to {:.6f} {}. The final list is {}.", id,
                                operation.list, seconds(operation.when.begin), seconds(operation.when.end), what,
                                final));
  };

  std::vector<const Operation*> placed;
  for (const auto& operation : operations_) {
    const auto& [kind, when, list] = operation;
    const bool is_prefix = list.size() <= final.size() && std::equal(list.begin(), list.end(), final.begin());
    if (lasting == Lasting::acknowledged && !is_prefix && (kind == Kind::read || kind == Kind::conflict)) continue;
    if (!is_prefix && (kind == Kind::read || kind == Kind::write)) fail(operation, "has been lost");
    if (is_prefix && (kind == Kind::refused_write || kind == Kind::conflict))
      fail(operation, "was refused and took effect");
    if (kind == Kind::conflict && list.size() > final.size()) fail(operation, "conflicted with nothing");
    if (is_prefix || kind == Kind::conflict) placed.push_back(&operation);
  }

  for (const auto* later : placed) {
    // A conflict may have come at any later place.
    if (later->kind == Kind::conflict) continue;
    const auto most_before = later->list.size() - (later->kind == Kind::read ? 0 : 1);
    for (const auto* earlier : placed) {
      if (earlier->when.end < later->when.begin && earlier->list.size() > most_before) fail(*later, "is stale");
    }
  }
}

void Lifetime::check(const std::string& name, const std::string& read, Interval when, bool is_found) const {
  const bool may_exist = creation.begin < when.end && when.begin < deletion.end;
  const bool may_be_missing = when.begin < creation.end || deletion.begin < when.end;
  if (is_found ? may_exist : may_be_missing) return;
  throw Violation(fmt::format("Wrong read: {} from {:.6f} to {:.6f} {} {}.", read, seconds(when.begin),
                              seconds(when.end), is_found ? "finds" : "misses", name));
}

}  // namespace sectional::simulation
