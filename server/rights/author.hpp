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
  /// A token or a proxy vouched for the name and the roles, so no account of this server has to exist.
  bool external = false;
};

/// Who writes, and what they may write. A local document needs neither of the two rights.
struct Author {
  UserContext user;
  /// The partition whose route the write came through. Other documents are refused, and local ones are its own.
  Scope scope;
  /// Whether the right to write is only that of a partition's member, whose replicated writes obey the size limit.
  bool partition_member = false;
  bool may_write_design = true;
  bool may_write_documents = true;
};

}  // namespace sectional
