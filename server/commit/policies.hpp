#pragma once

#include <memory>

#include "cluster/directory/records.hpp"

namespace sectional {

class ExpiryRules;

using cluster::PartitionAccess;

/// A database's `PolicyRecord`, ready for use.
struct Policies {
  cluster::PolicyRecord record;
  /// Null if there are no expiry rules, or they are paused.
  std::shared_ptr<const ExpiryRules> expiry;

  /// `stored` is the directory's value, which is empty for a database without policies. Throws `data_corruption`.
  static Policies decode(std::string_view stored);

  PartitionAccess access_to(const Scope& partition) const;
};

}  // namespace sectional
