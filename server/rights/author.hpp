#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "model/ids.hpp"

namespace sectional {

/// Who makes a request. Without a name, nobody has logged in.
struct UserContext {
  std::optional<std::string> name;
  std::vector<std::string> roles;
  /// Whether a token or a proxy vouched for the name and the roles, so that no account of this server has to exist.
  bool external = false;
};

/// Who writes, and what they may write. `may_write_local` is checked for a whole request, and the other
/// flags for each document.
struct Author {
  UserContext user;
  /// The partition whose route the write came through, if any. Documents of other partitions are refused, and local
  /// documents are private to this one.
  Scope scope;
  /// Whether the author may write only as a member of partitions. Their replicated writes obey the size limit too.
  bool partition_member = false;
  bool may_write_design = true;
  bool may_write_documents = true;
  bool may_write_local = true;
  /// For a member on a route that names no partition: those of theirs in which they may use it, sorted.
  std::vector<PartitionKey> partitions;

  /// Whether a document is within the author's reach, as far as `partitions` goes.
  bool reaches(std::string_view id) const {
    if (!partition_member || scope) return true;
    const auto partition = PartitionKey::of_document(id);
    return partition && std::ranges::binary_search(partitions, *partition);
  }
};

/// The error for a document that a member does not reach. It is the same whatever that document is.
inline Error out_of_reach() {
  return Error::forbidden("The document is not in a partition where you may do this.");
}

}  // namespace sectional
