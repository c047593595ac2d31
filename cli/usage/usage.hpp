#pragma once

#include <CLI/App.hpp>

#include <string>

// Help with typing commands. All of it is worked out from the parser's own description of them.

namespace sectional {

/// The message for arguments that do not parse, with the command or option that was probably meant.
std::string describe_failure(const CLI::App* app, const CLI::Error& error);

/// Scripts that make a shell complete commands, options and paths.
std::string bash_completions(const CLI::App& app);
std::string zsh_completions(const CLI::App& app);

}  // namespace sectional
