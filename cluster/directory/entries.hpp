#pragma once

#include "cluster/directory/directory.hpp"

// Changes of databases' entries in etcd. They block, and throw `service_unavailable`.

namespace sectional::cluster {

/// Returns whether it changed the entry. It may be called again with a newer one.
using ChangeEntry = std::function<bool(DatabaseEntry&)>;

/// Throws `not_found` unless the database of that name has that uuid.
void change_entry(Directory& directory, const std::string& name, const std::string& uuid, const ChangeEntry& change);

/// For those of the databases that exist, in few transactions.
void change_entries(Directory& directory, const std::vector<std::string>& names, const ChangeEntry& change);

}  // namespace sectional::cluster
