#pragma once

#include "cluster/directory/directory.hpp"

// Functions that change databases' entries in the directory. They block, and throw as `Directory` does.

namespace sectional::cluster {

/// Edits an entry, and returns whether it changed anything. After a lost race, it is called again with the newer entry.
using ChangeEntry = std::function<bool(DatabaseEntry&)>;

/// Changes one database's entry. Throws `not_found` unless the database called `name` has that uuid.
void change_entry(Directory& directory, const std::string& name, const std::string& uuid, const ChangeEntry& change);

/// Changes the entries of the named databases, in few transactions. It skips databases that do not exist.
void change_entries(Directory& directory, const std::vector<std::string>& names, const ChangeEntry& change);

}  // namespace sectional::cluster
