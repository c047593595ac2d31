#pragma once

#include "server/catalog/database.hpp"

namespace sectional::handlers {

inline void require_partitioned(const Database& database) {
  if (!database.partitioned()) throw Error::bad_request("database is not partitioned");
}

}  // namespace sectional::handlers
