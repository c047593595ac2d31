#pragma once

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

/// Who writes, and what they may write. Neither `may_write_` flag applies to local documents.
struct Author {
  UserContext user;
  /// The partition whose route the write came through, if any. Documents of other partitions are refused, and local
  /// documents are private to this one.
  Scope scope;
  /// Whether the author may write only as a member of that partition. Their replicated writes obey its size limit too.
  bool partition_member = false;
  bool may_write_design = true;
  bool may_write_documents = true;
};

}  // namespace sectional
