#pragma once

#include <map>
#include <memory>
#include <string>

#include "model/read_mostly_mutex.hpp"
#include "server/access/account.hpp"
#include "server/async/call.hpp"

namespace sectional {

class Catalog;
class Database;

/// The accounts of the `_users` database, cached. A write to it is seen by every login that starts after the write's
/// acknowledgement. Any thread may call it.
class Users {
 public:
  explicit Users(Catalog& catalog) : catalog_(catalog) {}

  /// Null if there is none. `name` must outlive the task.
  Task<SharedAccount> find(Call& call, std::string_view name);
  /// The same for a thread that may block.
  SharedAccount find_blocking(std::string_view name);

 private:
  /// The accounts of one database of that name.
  struct Cache;

  /// The search for one account.
  class Lookup;

  std::shared_ptr<Cache> cache_of(Database& database);

  Catalog& catalog_;
  ReadMostlyMutex mutex_;
  std::shared_ptr<Cache> cache_;
};

}  // namespace sectional
