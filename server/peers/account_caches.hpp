#pragma once

#include <functional>
#include <optional>

#include "server/peers/shared_database.hpp"

// Keeps the nodes' caches of accounts current. A write to the accounts is acknowledged only once every member has
// dropped its cache, or else once whatever a silent member had cached has expired.

namespace sectional::cluster {

/// For how long an account that is read from now on may be used, unless its database signals a change.
class CachePermit {
 public:
  /// One that has expired.
  CachePermit() = default;
  explicit CachePermit(const Context& context);

  bool is_valid(const Context& context) const;

 private:
  Session session_{};
  Deadline end_ = Deadline::min();
};

/// Whether other nodes may have cached accounts from this database.
bool has_cached_accounts(const SharedDatabase& database);

/// Calls `done`, on any thread, once no node uses an account that it read from the database before this call.
void drop_cached_accounts(const SharedDatabase& database, std::function<void()> done);

}  // namespace sectional::cluster
