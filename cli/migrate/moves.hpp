#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/common/remote.hpp"

namespace sectional {

/// One database of the old server, and where it goes.
struct Move {
  std::string source;
  std::string target;
  /// The key of the partition that a per-user database becomes.
  std::optional<std::string> partition;
};

/// The database of that name on one of the two servers.
Remote open_database(DatabaseOptions server, std::string name);

/// The databases that the arguments mean, as the old server has them now. Throws if one is missing, or cannot be
/// folded. The partitions of the `known` ones are not looked up again.
std::vector<Move> list_moves(const MigrateOptions& options, std::span<const Move> known = {});

/// Creates a database of the new server if it is missing. Throws if it is of the other type.
void ensure_database(Remote& target, bool partitioned);

}  // namespace sectional
