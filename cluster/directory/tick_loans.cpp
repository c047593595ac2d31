#include "cluster/directory/tick_loans.hpp"

#include "base/text.hpp"
#include "cluster/directory/entries.hpp"

namespace sectional::cluster {
namespace {

/// Followed by a database's name. The value is the ceiling, in decimal.
const std::string kLoans = "ticks/";

}  // namespace

TickLoans::TickLoans(CatalogStore& store) : store_(store) {
  for (const auto& saved : store.jobs(kLoans))
    loans_[saved.key.substr(kLoans.size())] = parse_integer<std::uint64_t>(saved.json).value();
}

Ceilings TickLoans::all() const {
  const std::lock_guard lock(mutex_);
  return loans_;
}

bool TickLoans::cover(DatabaseEntry& entry) const {
  const std::lock_guard lock(mutex_);
  const auto loan = loans_.find(entry.record.name);
  if (loan == loans_.end() || loan->second <= entry.ticks.ceiling) return false;
  entry.ticks.ceiling = loan->second;
  return true;
}

void TickLoans::add(const Ceilings& ceilings) {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, ceiling] : ceilings) {
    if (loans_.contains(name) && loans_[name] >= ceiling) continue;
    store_.save_job({kLoans + name, std::to_string(ceiling)});
    loans_[name] = ceiling;
  }
}

void TickLoans::repay(Directory& directory) {
  for (const auto& [name, ceiling] : all()) {
    change_entries(directory, {name}, [this](DatabaseEntry& entry) { return cover(entry); });
    const std::lock_guard lock(mutex_);
    if (loans_[name] > ceiling) continue;
    store_.erase_job(kLoans + name);
    loans_.erase(name);
  }
}

}  // namespace sectional::cluster
