#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/async/call.hpp"
#include "base/read_mostly_mutex.hpp"
#include "server/access/account.hpp"

namespace sectional {

class Catalog;
class Database;
struct Settings;

/// The accounts of the database that `chttpd_auth/authentication_db` names, cached. A write to it is seen by every
/// login that starts after the write's acknowledgement. Any thread may call it.
class Users {
 public:
  Users(Catalog& catalog, const Settings& settings) : catalog_(catalog), settings_(settings) {}

  /// The user of that name, or null if there is none or it has expired. `name` must outlive the task.
  Task<SharedAccount> find(Call& call, std::string_view name);
  /// The blocking form of `find`.
  SharedAccount find_blocking(std::string_view name);

 private:
  /// The cached accounts of one database. It is replaced when the users' database has another uuid.
  struct Cache;

  /// The search for one account.
  class Lookup;

  std::shared_ptr<Cache> cache_of(Database& database);

  Catalog& catalog_;
  const Settings& settings_;
  ReadMostlyMutex mutex_;
  std::shared_ptr<Cache> cache_;
};

}  // namespace sectional
