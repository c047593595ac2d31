#pragma once

#include <map>
#include <mutex>
#include <string>

#include "cluster/directory/directory.hpp"
#include "storage/catalog/catalog_store.hpp"

namespace sectional::cluster {

/// A new ceiling of the `TickWindow`, by the name of its database.
using Ceilings = std::map<std::string, std::uint64_t>;

/// Ceilings that the members have agreed on while etcd was away, so that writes need not stop when a window is used up.
/// Each member stores them, and raises the entries to them before it evicts anyone or gives a shard a new primary. So
/// that primary still starts above every sequence that has been drawn. Any thread may call it.
class TickLoans {
 public:
  explicit TickLoans(CatalogStore& store);

  Ceilings all() const;
  /// Raises the entry's ceiling to its loan. Returns whether that changes it.
  bool cover(DatabaseEntry& entry) const;

  // These two block, and throw `Error`.

  void add(const Ceilings& ceilings);
  /// Covers every loan in the directory, and forgets it.
  void repay(Directory& directory);

 private:
  CatalogStore& store_;
  mutable std::mutex mutex_;
  Ceilings loans_;
};

}  // namespace sectional::cluster
