#pragma once

#include <optional>
#include <string>

// Ways to get a secret without the command line, which every user of the machine can read.
// Each throws `std::runtime_error` with a message for the operator, which never quotes the secret.

namespace sectional {

/// The file's text, without the line break at its end. It must not be empty.
std::string secret_from_file(const std::string& file);

/// The value of the environment's variable, or the text of the file that the variable `{name}_FILE` names. An empty
/// variable counts as none.
std::optional<std::string> secret_from_environment(const std::string& name);

}  // namespace sectional
